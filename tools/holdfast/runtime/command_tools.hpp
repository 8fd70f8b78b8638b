#pragma once

#include "tools/holdfast/runtime/runtime.hpp"

namespace holdfast::cli {

/// Gives the cell the config's tools, and `caller`, whose `on_result` must be set, the means to run
/// them. When the cell ends, its commands are killed and its calls to MCP servers are cancelled.
/// `ToolServers::wait_for_lists` comes before this.
void offer_command_tools(Runtime& runtime, CellRequest& request, Caller& caller);

} // namespace holdfast::cli
