#pragma once

#include "actors/platform/io/event_loop.hpp"
#include "actors/platform/process/commands.hpp"

namespace holdfast {

/// Hands a command to the caller's own `execute`.
std::unique_ptr<Process> start_on_client(EventLoop& loop, const ClientExecutor& executor,
                                         Command command, ProcessListener listener);

/// A command that exits as one that could not be launched, for `reason`.
std::unique_ptr<Process> refuse_command(EventLoop& loop, std::string reason,
                                        ProcessListener listener);

} // namespace holdfast
