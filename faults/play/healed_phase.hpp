#pragma once

#include "faults/play/history.hpp"

namespace holdfast::faults {

/// The calls that end a run once its faults are over: a cell for each owner, an upload for each
/// that has had operations, and a close for each session.
std::vector<Step> healed_steps(const History& history);

} // namespace holdfast::faults
