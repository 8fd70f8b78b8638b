#include "faults/scenario/generator.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "faults/scenario/shrinker.hpp"
#include "faults/sim/simulator.hpp"
#include "faults/trace/import.hpp"
#include "faults/trace/judged_trace.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

namespace holdfast::faults {
namespace {

struct Rate {
  std::size_t scenarios = 0;
  std::size_t whole = 0;
  std::size_t outcomes = 0;
  std::size_t reproduced = 0;
};

/// Judges the file as it is written, not what the importer says of it.
void round_trip(const Scenario& scenario, Rate& rate) {
  const Import import = import_trace(parse_trace(judged_trace_text(simulate(scenario), {})));
  const History again = simulate(parse_scenario(scenario_text(import.scenario)));
  std::size_t wrong = 0;
  for (const auto& [step, call] : again.calls) {
    const std::string& observed = again.steps[step].observed;
    wrong += observed.empty() || mismatches(call, observed).empty() ? 0 : 1;
  }
  EXPECT_EQ(wrong, import.differences.size()) << scenario.name;
  ++rate.scenarios;
  rate.whole += wrong == 0 ? 1 : 0;
  rate.outcomes += import.outcomes;
  rate.reproduced += import.outcomes - wrong;
}

Rate measure(const std::optional<Restrictions>& restrictions) {
  const char* wanted = std::getenv("HOLDFAST_TEST_ROUND_TRIPS"); // NOLINT(concurrency-mt-unsafe)
  const std::uint64_t seeds = wanted != nullptr ? std::stoull(wanted) : 60;
  Rate rate;
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    round_trip(draw_scenario(seed, restrictions), rate);
  }
  std::cout << rate.reproduced << " of " << rate.outcomes << " outcomes, " << rate.whole << " of "
            << rate.scenarios << " whole scenarios\n";
  return rate;
}

TEST(Import, ReproducesNearlyAllOutcomesOfShortScenariosWithEverydayFaults) {
  using enum Fault::Kind;
  const Rate rate = measure(Restrictions{
      {ssh_drop, ssh_stall, container_restart, oom, kill, host_crash, interrupt, close},
      default_settings().backend});
  EXPECT_GE(rate.reproduced * 100, rate.outcomes * 95);
}

TEST(Import, ReproducesMostOutcomesOfTheCampaignsScenarios) {
  const Rate rate = measure(std::nullopt);
  EXPECT_GE(rate.reproduced * 100, rate.outcomes * 92);
}

TEST(ScenarioFile, EveryDrawnScenarioAndEveryCutOfOneIsAccepted) {
  const Restrictions four_cells{promised_faults(), default_settings().backend};
  for (std::uint64_t seed = 1; seed <= 500; ++seed) {
    // Only an unrestricted scenario has operations.
    const Scenario drawn = seed % 5 == 0 ? draw_scenario(seed) : draw_scenario(seed, four_cells);
    std::vector<Scenario> all{drawn};
    const SimplerScenarios simpler(drawn);
    for (std::size_t place = 0; seed <= 50 && place < simpler.size();
         place += SimplerScenarios::schedules_per_cut) {
      all.push_back(simpler.at(place));
    }
    for (const Scenario& scenario : all) {
      ASSERT_NO_THROW(parse_scenario(scenario_text(scenario))) << scenario_text(scenario);
    }
  }
}

} // namespace
} // namespace holdfast::faults
