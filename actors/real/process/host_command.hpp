#pragma once

#include "actors/real/process/commands.hpp"
#include "actors/real/process/reaper.hpp"

namespace holdfast {

/// See `RealWorld::run_command`.
std::unique_ptr<Activity> run_host_command(Reaper& reaper, HostCommand command,
                                           std::function<void(HostCommandResult)> done);

} // namespace holdfast
