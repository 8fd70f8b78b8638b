#include "faults/real/conformance.hpp"
#include "faults/sim/simulator.hpp"

#include <gtest/gtest.h>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

constexpr Duration timeout = 200ms;

Scenario sleeping(Duration time) {
  Scenario scenario{"a sleeping cell", 1};
  scenario.settings.timeout = timeout;
  scenario.steps.push_back(
      {.place = {{"a"}}, .actions = {{.kind = Action::Kind::sleep, .duration = time}}});
  return scenario;
}

/// Compares a run in which a cell succeeded, though it slept for `time`.
Comparison compare_success_after(Duration time, Duration lag) {
  const RealRun run{sleeping(time), simulate(sleeping(1ms)), lag};
  EXPECT_EQ(run.history.calls.at(0).result.value().status, Status::success);
  return compare_with_simulator(run);
}

TEST(Conformance, ACellThatEndsJustAfterItsDeadlineMaySucceed) {
  const Comparison comparison = compare_success_after(timeout + 5ms, 0s);
  EXPECT_EQ(comparison.as_written, 0U);
  EXPECT_TRUE(comparison.unmatched.empty());
}

TEST(Conformance, ASlowMachineDoesNotExcuseAMissedDeadline) {
  EXPECT_EQ(compare_success_after(timeout + 200ms, 2s).unmatched.size(), 1U);
}

} // namespace
} // namespace holdfast::faults
