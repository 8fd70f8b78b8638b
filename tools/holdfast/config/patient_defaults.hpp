#pragma once

#include "protocol/schema/settings.hpp"

namespace holdfast::cli {

/// The defaults of `mcp` and `repl`: for a person with a laptop and a long training cell.
inline AllSettings patient_defaults() {
  AllSettings settings;
  settings.timeout = std::chrono::hours{1};
  settings.idle_timeout = std::chrono::hours{8};
  settings.on_timeout = OnTimeout::interrupt;
  settings.checkpoint = Checkpoint::automatic;
  return settings;
}

} // namespace holdfast::cli
