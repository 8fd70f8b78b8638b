#pragma once

#include "faults/scenario/called_places.hpp"
#include "faults/scenario/generator.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "faults/scenario/shrinker.hpp"

#include <rapidcheck.h>

namespace holdfast::faults {

/// RapidCheck prints a counterexample with this, so its report is a file that replays.
inline void showValue(const Scenario& scenario, std::ostream& out) {
  out << scenario_text(scenario);
}

/// RapidCheck's size bounds the steps and the owners, so early cases are small ones.
inline Scenario draw_from(rc::Random random, int size, const std::vector<Fault::Kind>& faults) {
  constexpr std::size_t most_steps = 40;
  constexpr std::size_t most_owners = 10;
  const auto scaled = [size](std::size_t most) {
    return 1 + (most - 1) * static_cast<std::size_t>(std::min(size, rc::kNominalSize)) /
                   rc::kNominalSize;
  };
  // Small enough for a scenario file.
  const std::uint64_t seed = random.next() >> 32U;
  ScenarioProfile profile = draw_profile(random.next());
  profile.places.resize(std::min(profile.places.size(), scaled(most_owners)));
  if (!faults.empty()) {
    profile.faults = faults;
  }
  Scenario scenario{"property " + std::to_string(seed), seed, profile.settings};
  scenario.separate_machines = profile.separate_machines;
  scenario.hosts_without_checkpoints = profile.hosts_without_checkpoints;
  for (std::size_t steps = 1 + random.next() % scaled(most_steps); steps > 0; --steps) {
    scenario.steps.push_back(draw_step(profile, random.next()));
  }
  drop_stray_aims(scenario);
  return scenario;
}

inline rc::Seq<Scenario> simpler_than(Scenario scenario) {
  const auto simpler = std::make_shared<const SimplerScenarios>(std::move(scenario));
  return rc::seq::map(rc::seq::range<std::size_t>(0, simpler->size()),
                      [simpler](std::size_t place) { return simpler->at(place); });
}

/// Whole scenarios, which shrink by the cuts that `holdfast-sim` makes. Without `faults`, each
/// draws its own subset.
inline rc::Gen<Scenario> any_scenario(const std::vector<Fault::Kind>& faults = {}) {
  return [faults](const rc::Random& random, int size) {
    return rc::shrinkable::shrinkRecur(draw_from(random, size, faults), &simpler_than);
  };
}

} // namespace holdfast::faults
