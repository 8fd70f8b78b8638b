#pragma once

#include "actors/platform/real_world.hpp"

/// What the state directory says about running cells. One that can't be read says nothing here,
/// because the call that follows reports it. These functions wait for the disk.
namespace holdfast::cli {

/// Reads only the record of `target`. Any thread may call it.
bool has_running_cell(RecordStore& records, const Target& target, WallTime now);

/// If `target` runs no cell, a line for each other backend on which its owner does, with the
/// `command` that reaches it. A forgotten `--backend` would otherwise look like a finished cell.
std::vector<std::string> hints_on_other_backends(RealWorld& world, const Target& target,
                                                 std::string_view command);

} // namespace holdfast::cli
