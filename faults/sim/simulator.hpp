#pragma once

#include "faults/play/history.hpp"

namespace holdfast::faults {

/// Plays the scenario on the shipped actors, with model machines and a virtual clock. The same
/// scenario and seed give the same history in any process. Throws `UsageError` past the
/// `scenario_limits` on work and time.
History simulate(const Scenario& scenario);

} // namespace holdfast::faults
