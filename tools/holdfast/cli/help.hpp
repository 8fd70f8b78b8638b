#pragma once

#include "tools/holdfast/cli/subcommand.hpp"

namespace holdfast::cli {

std::string program_help(std::span<const Subcommand> commands);
std::string subcommand_help(const Subcommand& command);

} // namespace holdfast::cli
