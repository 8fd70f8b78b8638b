#include "tools/holdfast/mcp/client_config.hpp"

#include "actors/platform/host_settings.hpp"
#include "protocol/base/json_text.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/wording.hpp"
#include "protocol/text/secrets_to_mask.hpp"
#include "tools/holdfast/config/config.hpp"

#include <algorithm>

namespace holdfast::cli {
namespace {

using VariableNames = std::vector<std::string>;

/// Those that Holdfast, or a program that it runs for this backend, would miss.
VariableNames needed_variables(const BackendAddress& backend) {
  // With `via`, only ssh runs here.
  const BackendKind kind = backend.via.empty() ? backend.kind : BackendKind::ssh;
  // PATH finds the interpreter, the backend's program and the commands of tools.
  VariableNames names{"PATH", "XDG_CONFIG_HOME", "XDG_STATE_HOME"};
  if (kind == BackendKind::local) {
    return names;
  }
  if (kind == BackendKind::modal) {
    names.insert(names.end(), {"HOLDFAST_MODAL_PYTHON", "MODAL_CONFIG_PATH", "MODAL_ENVIRONMENT",
                               "MODAL_PROFILE"});
    return names;
  }
  // Docker may reach its engine by ssh, and a `cmd:` prefix may run any of these programs.
  names.insert(names.end(), {"SSH_AUTH_SOCK", "KRB5CCNAME", "XDG_RUNTIME_DIR"});
  const bool any = kind == BackendKind::cmd;
  if (any || kind == BackendKind::docker || kind == BackendKind::docker_run) {
    names.insert(names.end(), {"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH",
                               "DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_API_VERSION"});
  }
  if (any || kind == BackendKind::k8s || kind == BackendKind::k8s_run) {
    names.emplace_back("KUBECONFIG");
  }
  if (any || kind == BackendKind::slurm) {
    names.insert(names.end(), {"SLURM_CONF", "SLURM_CONF_SERVER", "SBATCH_ACCOUNT",
                               "SBATCH_PARTITION", "SBATCH_QOS"});
  }
  return names;
}

/// Those that are set here and are needed too, but whose values must not be printed.
VariableNames secret_variables(const AllSettings& settings) {
  VariableNames names;
  for (const auto& variable : settings.pass_env) {
    names.push_back(variable.first);
  }
  if (settings.backend.kind == BackendKind::modal) {
    names.insert(names.end(), {"MODAL_TOKEN_ID", "MODAL_TOKEN_SECRET"});
  }
  std::erase_if(names, [](const std::string& name) { return !environment(name); });
  return names;
}

bool is_path_on_host(std::string_view flag, std::string_view value, const AllSettings& settings) {
  if (!traits_of(settings.backend).remote &&
      (flag == "--cwd" || flag == "--remote-dir" || flag == "--checkpoint-dir" ||
       (flag == "--python" && value.find('/') != std::string_view::npos))) {
    return true;
  }
  return flag == "--config" || flag == "--files-root" ||
         std::ranges::any_of(setting_table(), [&](const SettingSpec& spec) {
           return spec.host_path && flag_name(spec.name) == flag;
         });
}

/// Without `--print-config`, and with absolute paths.
std::vector<std::string> server_arguments(const std::vector<std::string>& words,
                                          const AllSettings& settings) {
  std::vector<std::string> arguments{"mcp"};
  for (const std::string& word : words) {
    const std::size_t equals = word.starts_with("--") ? word.find('=') : std::string::npos;
    const bool joined = equals != std::string::npos;
    const std::string flag = joined ? word.substr(0, equals) : arguments.back();
    const std::string value = joined ? word.substr(equals + 1) : word;
    if (is_path_on_host(flag, value, settings)) {
      arguments.push_back((joined ? flag + '=' : "") + resolve_path(value).string());
    } else if (word != "--print-config") {
      arguments.push_back(word);
    }
  }
  return arguments;
}

const std::string& checked_for_json(const std::string& text) {
  if (!is_utf8(text)) {
    throw UsageError(in_quotes(text) + " is not valid UTF-8, so JSON can't hold it");
  }
  return text;
}

} // namespace

ClientConfig client_config(const std::vector<std::string>& words, const AllSettings& settings) {
  ClientConfig config;
  // `--mask none` is about cells' output. People paste this file into bug reports.
  Settings masking = settings;
  masking.mask = Mask::secrets;
  const auto printed = [&, secrets = secrets_to_mask(masking, {})](const std::string& text) {
    std::size_t masked = 0;
    std::string clean =
        clean_text(checked_for_json(text), secrets, limits::kept_text_bytes, &masked);
    if (masked > 0) {
      config.remarks.push_back("a secret was left out of " + in_quotes(clean) +
                               "; put it back in the client's file");
    }
    return masked > 0 ? clean : text;
  };
  Json arguments = Json::array();
  for (const std::string& argument : server_arguments(words, settings)) {
    arguments.push_back(printed(argument));
  }
  const VariableNames secret = secret_variables(settings);
  Json variables = Json::object();
  for (const std::string& name : needed_variables(settings.backend)) {
    if (const auto value = environment(name); value && std::ranges::count(secret, name) == 0) {
      variables[name] = printed(*value);
    }
  }
  for (const std::string& name : secret) {
    config.remarks.push_back(
        "the value of " + printable(name) +
        " was left out as a secret; add it under \"env\" in the client's file");
  }
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  Json json;
  json["mcpServers"]["python"] = {{"command", checked_for_json(program)},
                                  {"args", std::move(arguments)},
                                  {"env", std::move(variables)}};
  config.json = json.dump(2);
  return config;
}

} // namespace holdfast::cli
