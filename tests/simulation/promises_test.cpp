#include "faults/campaign/failure_file.hpp"
#include "faults/campaign/sweep.hpp"
#include "faults/scenario/generator.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "faults/sim/simulator.hpp"
#include "tests/simulation/any_scenario.hpp"
#include "tests/support/properties.hpp"

#include <gmock/gmock.h>

namespace holdfast::faults {

namespace {

using testing::IsEmpty;

void expect_kept(std::string_view promise, const std::vector<Fault::Kind>& faults, int cases) {
  std::optional<Failure> smallest;
  expect_always(
      [&] {
        const Scenario scenario = *any_scenario(faults);
        if (const auto violation = first_violation(scenario, promise)) {
          smallest = {scenario, *violation};
          RC_FAIL(violation->what);
        }
      },
      cases);
  if (smallest)
    ADD_FAILURE() << describe(save_failure(*smallest, std::filesystem::absolute("failures")));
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
        Threat{"no_leak", {connection_refused, reply_lost, close, host_exit}},
        Threat{"no_unasked_kill", {interrupt, cancel, ssh_drop, ssh_stall, idle_exit}},
        Threat{"last_output", {kill, idle_exit, host_crash, reply_lost, no_fork}},
        Threat{"whole_or_absent", {ssh_drop, truncated_output, late_request, cancel, host_exit}},
        Threat{"masking", {kill, host_crash, truncated_output, no_fork}}),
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

// A property that is false on purpose.
bool memory_never_runs_out(const Scenario& scenario) {
  return std::ranges::none_of(simulate(scenario).calls, [](const auto& call) {
    return call.second.result && call.second.result->kernel.cause == Cause::oom;
  });
}

TEST(AnyScenario, AFailingPropertyIsShrunkToAMinimalFileThatReplays) {
  const auto result = rc::detail::checkTestable(
      [] {
        RC_ASSERT(memory_never_runs_out(*any_scenario({oom, ssh_drop})));
      },
      rc::detail::TestMetadata(), rc::detail::TestParams{.seed = 1});
  const auto& failure = result.get<rc::detail::FailureResult>();
  EXPECT_THAT(failure.reproduce.shrinkPath, testing::Not(IsEmpty()));

  const Scenario printed = parse_scenario(failure.counterExample.at(0).second);
  EXPECT_FALSE(memory_never_runs_out(printed));
  // At most a cell that makes state, the fault, and a cell that is told.
  EXPECT_LE(printed.steps.size(), 3);
  const SimplerScenarios simpler(printed);
  for (std::size_t place = 0; place < simpler.size(); ++place) {
    EXPECT_TRUE(memory_never_runs_out(simpler.at(place))) << scenario_text(simpler.at(place));
  }
}

TEST(AnyScenario, GrowsWithRapidChecksSize) {
  const auto steps_at = [](int size) {
    std::size_t steps = 0;
    for (std::uint64_t seed = 1; seed <= 50; ++seed) {
      steps += any_scenario()(rc::Random(seed), size).value().steps.size();
    }
    return steps;
  };
  EXPECT_EQ(steps_at(0), 50);
  EXPECT_GT(steps_at(rc::kNominalSize), 3 * steps_at(rc::kNominalSize / 10));
}

TEST(ScenarioFile, WhatIsWrittenPlaysAsTheScenarioDid) {
  expect_always(
      [] {
        const Scenario scenario = *any_scenario();
        const Scenario read_back = parse_scenario(scenario_text(scenario));
        RC_ASSERT(first_difference(trace_text(simulate(scenario)), trace_text(simulate(read_back)))
                      .value_or("") == "");
      },
      200);
}

} // namespace
} // namespace holdfast::faults
