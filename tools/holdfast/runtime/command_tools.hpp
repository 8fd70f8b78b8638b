#pragma once

#include "tools/holdfast/runtime/runtime.hpp"

namespace holdfast::cli {

/// Gives the cell the config's tools, and `caller`, whose `on_result` must be set, the means to run
/// them. Commands that are still running when the cell ends are killed.
void offer_command_tools(Runtime& runtime, CellRequest& request, Caller& caller);

} // namespace holdfast::cli
