#pragma once

#include "actors/platform/process/commands.hpp"
#include "actors/platform/process/reaper.hpp"

namespace holdfast {

/// See `RealWorld::run_command`.
std::unique_ptr<Activity> run_host_command(Reaper& reaper, HostCommand command,
                                           std::function<void(HostCommandResult)> done);

} // namespace holdfast
