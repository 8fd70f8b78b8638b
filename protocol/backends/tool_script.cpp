#include "protocol/backends/tool_script.hpp"

#include "protocol/backends/backend_spec.hpp"
#include "protocol/schema/record.hpp"

#include <array>

namespace holdfast {
namespace {

/// One word for a POSIX shell.
std::string single_quoted(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) {
    word += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  }
  return word + "'";
}

std::string variables_of(const ScriptTerms& terms) {
  constexpr std::array uses{"existing", "make", "remove"};
  const BackendAddress& backend = terms.target.backend;
  const Settings& settings = terms.settings;
  std::string text;
  const auto set = [&](std::string_view name, std::string_view value) {
    text.append(name).append("=").append(single_quoted(value)).append("\n");
  };
  set("use", uses.at(static_cast<std::size_t>(terms.use)));
  set("address", backend_name(backend));
  set("session", terms.target.owner.session);
  set("machine",
      traits_of(backend).makes_machines ? terms.engine.substr(0, terms.engine.find(' ')) : "");
  set("context", context_in(backend, terms.engine));
  set("python", terms.python);
  set("runner", runner_argv(terms.python).back());
  set("checkpoint", checkpoint_names.at(static_cast<std::size_t>(settings.checkpoint)));
  if (terms.use == MachineUse::make && traits_of(backend).makes_machines) {
    const auto& idle = settings.idle_timeout;
    set("idle",
        idle ? std::to_string(std::chrono::ceil<std::chrono::seconds>(*idle).count()) : "never");
    set("remote_dir", settings.remote_dir.value_or(""));
    set("checkpoint_dir", settings.checkpoint_dir.value_or(""));
    set("keeper", embedded_script("keeper.py"));
  }
  if (backend.kind == BackendKind::slurm) {
    // The two programs that slurm.sh runs in the job.
    set("slurm_step", embedded_script("slurm_step.py"));
    set("slurm_job", terms.use == MachineUse::make ? embedded_script("slurm_job.py") : "");
  }
  text += "set --";
  for (const std::string& argument : settings.machine_arg) {
    text += ' ' + single_quoted(argument);
  }
  return text + '\n';
}

TransportRefusal verdict_named(std::string_view name, std::string reason, bool never_connected) {
  TransportRefusal verdict{Outlook::passing, std::move(reason), never_connected};
  if (name == "pending") {
    verdict.code = ErrorCode::pending;
  } else if (name == "stuck") {
    verdict.outlook = Outlook::permanent;
    verdict.code = ErrorCode::pending;
  } else if (name == "lasting") {
    verdict.outlook = Outlook::lasting;
  } else if (name == "permanent") {
    verdict.outlook = Outlook::permanent;
  } else if (name == "no_python" || name == "start_failed") {
    verdict.outlook = Outlook::lasting;
    verdict.code = name == "no_python" ? ErrorCode::no_python : ErrorCode::start_failed;
  } else if (const auto cause = cause_named(name)) {
    verdict.outlook = Outlook::machine_gone;
    verdict.cause = *cause;
  }
  return verdict;
}

} // namespace

bool runs_script(const BackendAddress& backend) {
  const BackendSpec& spec = spec_of(backend);
  return spec.script != nullptr && (spec.command == nullptr || !backend.via.empty());
}

std::string script_line(const ScriptTerms& terms) {
  const std::string script = variables_of(terms)
                                 .append(embedded_script("common.sh"))
                                 .append(spec_of(terms.target.backend).script());
  std::string line;
  for (const char letter : script) {
    line += letter == '\n' ? "\\n" : letter == '\\' ? "\\\\" : std::string(1, letter);
  }
  return line + '\n';
}

std::optional<TransportRefusal> script_verdict(std::string_view errors) {
  constexpr std::string_view refused = "hf1-refused ";
  for (const std::string_view line : lines_of(errors)) {
    if (line.starts_with(refused) || line.starts_with("hf1-failed ")) {
      const std::string_view rest = line.substr(line.find(' ') + 1);
      const std::size_t space = std::min(rest.find(' '), rest.size());
      return verdict_named(rest.substr(0, space),
                           std::string(rest.substr(std::min(space + 1, rest.size()))),
                           line.starts_with(refused));
    }
  }
  return std::nullopt;
}

std::string machine_engine(const Target& target, std::string_view store_identity,
                           std::string_view context) {
  const std::string session_key =
      record_key({resolve_owner(target.owner.session, {}), target.backend});
  return "holdfast-" + key_digest(session_key + std::string(store_identity)) + ' ' +
         std::string(context);
}

std::string_view context_in(const BackendAddress& backend, std::string_view engine) {
  // Without a space, `find` gives the largest size, and the sum wraps to the start.
  return traits_of(backend).makes_machines ? engine.substr(engine.find(' ') + 1) : engine;
}

} // namespace holdfast
