#pragma once

#include "tools/holdfast/cli/subcommand.hpp"

namespace holdfast::cli {

/// Reads the words that follow a subcommand's name, and the config file. Returns nothing if they
/// ask for help. Throws `UsageError`.
std::optional<Invocation> parse_command_line(const Subcommand& command,
                                             std::vector<std::string> words);

} // namespace holdfast::cli
