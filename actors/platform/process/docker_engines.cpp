#include "actors/platform/process/docker_engines.hpp"

#include "actors/platform/host_settings.hpp"
#include "actors/platform/log.hpp"
#include "protocol/backends/backend_spec.hpp"
#include "protocol/base/json_fields.hpp"
#include "protocol/schema/wording.hpp"

#include <fstream>
#include <sstream>

namespace holdfast {
namespace {

/// The CLI's name for its built-in socket. No config directory defines it.
constexpr std::string_view default_context = "default";

std::string variable(const std::string& name) {
  return environment(name).value_or("");
}

/// Empty if the file names none or can't be read, where the CLI goes on with its default too.
std::string context_named_in(const std::filesystem::path& config) {
  std::ostringstream contents;
  contents << std::ifstream(config).rdbuf();
  const std::string text = contents.str();
  try {
    return JsonFields(text).optional_text("currentContext").value_or("");
  } catch (const JsonError&) {
    return {};
  }
}

/// The engine that the CLI would use. This reads its config, since asking it would take as long as
/// starting a kernel.
std::string current_engine() {
  const std::string named_directory = variable("DOCKER_CONFIG");
  std::filesystem::path directory;
  try {
    directory = resolve_path(named_directory.empty() ? "~/.docker" : named_directory);
  } catch (const std::runtime_error&) {
    // Without a home or a working directory there is no config, and so no other context.
    return std::string(default_context);
  }
  std::string name = variable("DOCKER_CONTEXT");
  if (name.empty()) {
    name = context_named_in(directory / "config.json");
  }
  return name.empty() || name == default_context ? std::string(default_context)
                                                 : name + '@' + directory.string();
}

std::string context_of(const std::string& engine) {
  return engine.substr(0, engine.find('@'));
}

} // namespace

std::string DockerEngines::choose(const Target& target) {
  if (spec_of(target.backend).context != AddressContext::docker_host ||
      !target.backend.context.empty() || !target.backend.via.empty()) {
    return {};
  }
  return current_engine();
}

EnvironmentChanges DockerEngines::environment_for(const Target& target,
                                                  const std::string& fixed_engine) {
  // An engine behind `ssh://` is reached through an ssh that must not prompt either.
  EnvironmentChanges changes{
      {"DOCKER_HOST", {}}, {"DOCKER_CONTEXT", {}}, {"SSH_ASKPASS_REQUIRE", "never"}};
  if (!target.backend.context.empty()) {
    changes["DOCKER_HOST"] = target.backend.context;
    return changes;
  }
  const std::string current = current_engine();
  const std::string engine = fixed_engine.empty() ? current : fixed_engine;
  if (engine != current) {
    warn_of_switch(target, engine, current);
  }
  changes["DOCKER_CONTEXT"] = context_of(engine);
  if (const auto at = engine.find('@'); at != std::string::npos) {
    changes["DOCKER_CONFIG"] = engine.substr(at + 1);
  }
  return changes;
}

void DockerEngines::warn_of_switch(const Target& target, const std::string& engine,
                                   const std::string& current) {
  if (warned_.emplace(engine, current).second) {
    log(LogLevel::warn, "session " + target.owner.name() + " on " + target.backend.uri +
                            " stays with the Docker context " + in_quotes(context_of(engine)) +
                            ", where it began. Once closed, it will use " +
                            in_quotes(context_of(current)));
  }
}

} // namespace holdfast
