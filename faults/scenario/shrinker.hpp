#pragma once

#include "faults/scenario/scenario.hpp"

#include <functional>

namespace holdfast::faults {

/// Scenarios that are each one cut simpler, the boldest cuts first.
std::vector<Scenario> simpler_scenarios(const Scenario& scenario);

/// Cuts for as long as `still_fails` holds. That may change a candidate's seed: a race that needed
/// one schedule needs another once a step is gone.
Scenario shrink(Scenario scenario, const std::function<bool(Scenario&)>& still_fails);

} // namespace holdfast::faults
