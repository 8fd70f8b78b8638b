#pragma once

#include "actors/platform/process/spawn.hpp"
#include "protocol/schema/request.hpp"

#include <set>

namespace holdfast {

/// Keeps each session on the Docker context that it began on. The CLI would look up the current
/// context for every command, and after a switch would find a different container or none.
class DockerEngines {
public:
  /// See `Services::choose_engine`.
  static std::string choose(const Target& target);
  /// The environment that points `docker` at the engine of `target`, whatever this host's own says.
  EnvironmentChanges environment_for(const Target& target, const std::string& fixed_engine);

private:
  void warn_of_switch(const Target& target, const std::string& engine, const std::string& current);

  /// The pairs of a fixed and a current engine that the log has told of.
  std::set<std::pair<std::string, std::string>> warned_;
};

} // namespace holdfast
