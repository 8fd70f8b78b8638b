#pragma once

#include "faults/campaign/campaign.hpp"

namespace holdfast::faults {

/// The smallest scenario found in which the first thing that breaks in this one still breaks, and
/// for the same reason. Other steps lose their `expect`. Empty if nothing breaks.
std::optional<Failure> shrink_to_same_failure(Scenario scenario);

} // namespace holdfast::faults
