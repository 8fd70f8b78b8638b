#pragma once

#include "protocol/schema/settings.hpp"

#include <vector>

namespace holdfast::cli {

struct ClientConfig {
  std::string json;
  /// What the user has to add, because it is secret.
  std::vector<std::string> remarks;
};

/// The entry for an MCP client's list of servers that starts `holdfast mcp` with the flags in
/// `words`. A client starts it in a directory of its own and with few variables, so paths are made
/// absolute and the variables that matter are written out. Throws `UsageError`.
ClientConfig client_config(const std::vector<std::string>& words, const AllSettings& settings);

} // namespace holdfast::cli
