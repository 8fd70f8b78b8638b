#pragma once

#include "faults/checks/checks.hpp"

namespace holdfast::faults {

/// The history as a trace, with what only its player knows, as events of the actor `scenario`:
/// each cell's step, skipped faults, where the healed phase begins, and what broke.
std::string judged_trace_text(const History& history, const std::vector<Violation>& violations);

} // namespace holdfast::faults
