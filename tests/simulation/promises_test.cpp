#include "faults/campaign/failure_file.hpp"
#include "faults/campaign/sweep.hpp"
#include "faults/scenario/called_places.hpp"
#include "faults/scenario/generator.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "faults/scenario/shrinker.hpp"
#include "faults/sim/simulator.hpp"
#include "tests/support/properties.hpp"

#include <gmock/gmock.h>

namespace holdfast::faults {

void showValue(const Scenario& scenario,
               std::ostream& out) { // NOLINT(readability-identifier-naming)
  out << scenario_text(scenario);
}

namespace {

using testing::IsEmpty;

/// RapidCheck draws the climate and each step, and shrinks by the cuts that `holdfast-sim` makes.
rc::Gen<Scenario> scenarios(const std::vector<Fault::Kind>& faults = {}) {
  const auto seed = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>());
  const auto build = [faults](std::uint64_t climate_seed, const std::vector<std::uint64_t>& steps) {
    Climate climate = draw_climate(climate_seed);
    if (!faults.empty())
      climate.faults = faults;
    Scenario scenario{"property " + std::to_string(climate_seed), climate_seed, climate.settings};
    for (const std::uint64_t step : steps)
      scenario.steps.push_back(draw_step(climate, step));
    drop_stray_aims(scenario);
    return scenario;
  };
  const auto steps = rc::gen::scale(0.4, rc::gen::container<std::vector<std::uint64_t>>(seed));
  return rc::gen::shrink(
      rc::gen::noShrink(rc::gen::apply(build, seed, steps)),
      [](const Scenario& scenario) { return rc::seq::fromContainer(simpler_scenarios(scenario)); });
}

void expect_kept(std::string_view promise, const std::vector<Fault::Kind>& faults, int cases) {
  std::optional<Failure> smallest;
  expect_always(
      [&] {
        const Scenario scenario = *scenarios(faults);
        if (const auto violation = first_violation(scenario, promise)) {
          smallest = {scenario, *violation};
          RC_FAIL(violation->what);
        }
      },
      cases);
  if (smallest)
    ADD_FAILURE() << describe(
        save_failure(shrink_failure(*smallest), std::filesystem::absolute("failures")));
}

struct Threat {
  std::string_view promise;
  /// The faults that bear on it most.
  std::vector<Fault::Kind> faults;
};

class Promise : public testing::TestWithParam<Threat> {};

TEST_P(Promise, HoldsUnderTheFaultsThatThreatenIt) {
  expect_kept(GetParam().promise, GetParam().faults, 400);
}

using enum Fault::Kind;
INSTANTIATE_TEST_SUITE_P(
    Each, Promise,
    testing::Values(
        Threat{"no_hang", {ssh_stall, ssh_blackhole, container_pause, tool_silent, host_exit}},
        Threat{"no_silent_loss", {idle_exit, host_crash, cancel, no_fork, container_restart}},
        Threat{"no_false_loss", {ssh_drop, reply_lost, ssh_stall, host_crash, oom}},
        Threat{"at_most_once",
               {late_request, repeated_request, reply_lost, truncated_output, kill}},
        Threat{"isolation", {close, host_crash, late_request}},
        Threat{"authority", {ssh_drop, tool_slow, interrupt, kill, host_crash}},
        Threat{"recovers", {ssh_blackhole, host_disk_full, container_remove, disk_full}},
        Threat{"no_leak", {connection_refused, reply_lost, close, host_exit}}),
    [](const auto& info) { return std::string(info.param.promise); });

TEST(Promises, AllHoldUnderAnyMixOfFaults) {
  expect_kept({}, {}, 2000);
}

std::string failures_of(const Tally& tally) {
  std::string text;
  for (const Failure& failure : tally.failures)
    text += describe(save_failure(shrink_failure(failure), std::filesystem::absolute("failures")));
  return text;
}

TEST(Campaign, HoldsAndReachesEveryProbe) {
  const Tally tally = run_campaign({.seeds = 6000});
  EXPECT_EQ(tally.violations, 0) << failures_of(tally);
  EXPECT_GE(tally.cells, 10 * tally.runs);
  EXPECT_THAT(tally.probes.unreached(), IsEmpty());
}

TEST(Sweep, EverySingleFaultAtEveryStepHolds) {
  const Sweep sweep = run_sweep(1, false);
  EXPECT_EQ(sweep.tally.violations, 0) << failures_of(sweep.tally);
  EXPECT_EQ(sweep.points.size(), promised_faults().size() * sweep.moments.size());
  // The faults really strike: a crash at any step leaves the call without an answer.
  for (const SweepPoint& point : sweep.points) {
    if (point.fault == host_crash) {
      EXPECT_THAT(point.outcomes, testing::Each(testing::Key(testing::StartsWith("no_answer"))))
          << point.moment;
    }
  }
}

TEST(ScenarioFile, WhatIsWrittenPlaysAsTheScenarioDid) {
  expect_always(
      [] {
        const Scenario scenario = *scenarios();
        const Scenario read_back = parse_scenario(scenario_text(scenario));
        RC_ASSERT(first_difference(trace_text(simulate(scenario)), trace_text(simulate(read_back)))
                      .value_or("") == "");
      },
      200);
}

} // namespace
} // namespace holdfast::faults
