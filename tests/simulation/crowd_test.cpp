#include "faults/checks/checks.hpp"
#include "faults/sim/simulator.hpp"

#include <gtest/gtest.h>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t sessions = 200;
/// Enough for some to draw a slow link.
constexpr std::uint64_t seeds = 12;

Scenario crowd(std::uint64_t seed, const std::vector<Action>& actions) {
  Scenario scenario{"a crowd", seed};
  scenario.settings.max_kernels = sessions;
  scenario.settings.connect_timeout = 2s;
  scenario.settings.reconnect_grace = 0s;
  for (std::size_t number = 0; number < sessions; ++number)
    scenario.steps.push_back(
        {.place = {{std::to_string(number)}}, .actions = actions, .background = true});
  return scenario;
}

/// Returns how long after `from` the last event named `what` came.
Duration expect_all_succeed(const Scenario& scenario, std::string_view what, Duration from) {
  const History history = simulate(scenario);
  std::size_t successes = 0;
  for (std::size_t step = 0; step < sessions; ++step)
    successes += history.calls.at(step).result.value().status == Status::success ? 1 : 0;
  EXPECT_EQ(successes, sessions) << "seed " << scenario.seed;
  for (const Violation& violation : check(history))
    ADD_FAILURE() << "seed " << scenario.seed << ": " << violation.what;
  Duration longest{};
  for (const HistoryEvent& entry : history.events)
    if (entry.event.what == what)
      longest = std::max(longest, entry.when.time - from);
  return longest;
}

TEST(Crowd, StartsThatQueueForLongerThanTheConnectTimeoutAllSucceed) {
  Duration longest{};
  for (std::uint64_t seed = 1; seed <= seeds; ++seed)
    longest = std::max(longest, expect_all_succeed(crowd(seed, {{Action::Kind::print, "hello"}}),
                                                   "kernel_spawned", 0s));
  EXPECT_GT(longest, 2500ms) << "no queue was long enough to show anything";
}

TEST(Crowd, NoKernelIsGivenUpWhileItQueuesToReconnect) {
  Duration longest{};
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    Scenario scenario = crowd(seed, {{.kind = Action::Kind::sleep, .duration = 20s}});
    scenario.settings.connect_timeout = 20s;
    scenario.steps.push_back({.kind = Step::Kind::wait, .pause = 10s});
    scenario.steps.push_back({.kind = Step::Kind::fault, .fault = {Fault::Kind::ssh_drop}});
    longest = std::max(longest, expect_all_succeed(scenario, "link_restored", 10s));
  }
  EXPECT_GT(longest, 2500ms) << "no queue was long enough to show anything";
}

TEST(Crowd, AQueueOnASilentBackendEndsAtTheConnectTimeout) {
  Scenario scenario = crowd(1, {});
  scenario.steps.insert(scenario.steps.begin(),
                        {.kind = Step::Kind::fault,
                         .fault = {.kind = Fault::Kind::ssh_stall, .lasts = until_healed}});
  const History history = simulate(scenario);
  for (std::size_t step = 1; step <= sessions; ++step) {
    const Call& call = history.calls.at(step);
    ASSERT_EQ(call.result.value().error_code, ErrorCode::unreachable);
    ASSERT_LT(call.answers.front().time, 5s);
  }
}

} // namespace
} // namespace holdfast::faults
