#pragma once

#include "faults/real/real_target.hpp"

#include <functional>

namespace holdfast::sim {

/// Calls `work` with each number below `count`, on up to `jobs` threads, until it returns false.
/// Once all have stopped, throws the first thing that `work` threw.
void side_by_side(std::size_t jobs, std::uint64_t count,
                  const std::function<bool(std::uint64_t)>& work);

/// Sets up the target that `--on` names, which is not `sim`. Throws `rigs::Unavailable`.
std::unique_ptr<faults::RealTarget> open_target(const std::string& name);

/// Plays the scenario. Throws `rigs::Unavailable` if the rig fails, which says nothing about
/// Holdfast.
faults::RealRun play_on(const faults::RealTarget& target, const faults::Scenario& scenario);

} // namespace holdfast::sim
