#pragma once

#include "faults/scenario/generator.hpp"
#include "faults/scenario/prng.hpp"

// The generator's draws for scenarios in which variables outlive their kernel.
namespace holdfast::faults {

/// Turns on checkpoints, or the steps that copy variables, in a share of the profiles.
void allow_checkpoints(Prng& prng, ScenarioProfile& profile,
                       const std::optional<Restrictions>& restrictions);
/// Its value is new, so that the variables tell which cell they are from.
Action draw_assignment(Prng& prng, const ScenarioProfile& profile);
/// Makes the step a `save`, a `restore` or a `fork`.
void draw_copy(Prng& prng, const ScenarioProfile& profile, Step& step);

} // namespace holdfast::faults
