#pragma once

#include "tools/sim/commands.hpp"

#include <string_view>

namespace holdfast::sim {

/// Before any work: throws `UsageError` if a file to be written can't be, or is an input.
void check_outputs(const Options& options);

/// Writes a command's product to the file that `--out` names, else to stdout. Throws `UsageError`.
void write_output(const Options& options, std::string_view text);

} // namespace holdfast::sim
