#include "faults/checks/checks.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "faults/sim/simulator.hpp"

#include <gmock/gmock.h>

// The checks about checkpoints must object to a history that has been tampered with.
namespace holdfast::faults {
namespace {

using testing::Contains;

class RestoreCheckers : public testing::Test {
protected:
  static constexpr StepIndex stale = 4;
  static constexpr StepIndex resent = 5;
  static constexpr StepIndex forked = 7;
  static constexpr StepIndex reset = 8;

  std::optional<Restored>& report() { return history.calls.at(stale).result->kernel.restored; }
  Truth::Run& run(StepIndex step) {
    return *std::ranges::find(history.truth.runs, step, &Truth::Run::step);
  }

  [[nodiscard]] std::set<std::string_view> broken() const {
    std::set<std::string_view> promises;
    for (const Violation& violation : check(history))
      promises.insert(violation.promise);
    return promises;
  }

  History history = simulate(parse_scenario(R"({"format": 3, "settings": {"checkpoint": "auto"},
    "steps": [
    {"cell": {"session": "a", "do": [{"set": "x", "to": 1}, {"set": "conn", "to": "<socket>"}]}},
    {"wait": 1},
    {"cell": {"session": "a", "do": [{"set": "x", "to": "<slow to save>"}]}},
    {"fault": "container_restart"},
    {"cell": {"session": "a", "do": []}},
    {"cell": {"session": "a", "do": []}},
    {"fork": {"session": "a", "child": "c"}},
    {"cell": {"session": "a", "child": "c", "do": []}},
    {"cell": {"session": "a", "do": [], "reset": true}}]})"));
};

TEST_F(RestoreCheckers, AcceptTheHistoryAsItWas) {
  EXPECT_THAT(broken(), testing::IsEmpty());
}

TEST_F(RestoreCheckers, ObjectToARestoreThatIsNotTold) {
  report().reset();
  EXPECT_THAT(broken(), Contains("honest_restore"));
}

TEST_F(RestoreCheckers, ObjectToAnotherCell) {
  report()->cell = 2;
  EXPECT_THAT(broken(), Contains("honest_restore"));
}

TEST_F(RestoreCheckers, ObjectToTooFewMissedCells) {
  report()->cells_missed = 0;
  EXPECT_THAT(broken(), Contains("honest_restore"));
}

TEST_F(RestoreCheckers, ObjectToALostNameThatIsNotListed) {
  report()->lost.clear();
  EXPECT_THAT(broken(), Contains("honest_restore"));
}

TEST_F(RestoreCheckers, ObjectToAnotherValue) {
  run(resent).found["x"] = "3";
  EXPECT_THAT(broken(), Contains("honest_restore"));
}

TEST_F(RestoreCheckers, ObjectToAForkThatLacksAName) {
  run(forked).found.clear();
  EXPECT_THAT(broken(), Contains("honest_restore"));
}

TEST_F(RestoreCheckers, ObjectToVariablesFromBeforeAReset) {
  run(reset).found = run(resent).found;
  history.calls.at(reset).result->kernel.restored = report();
  EXPECT_THAT(broken(), Contains("honest_restore"));
}

TEST_F(RestoreCheckers, ObjectToACheckpointThatStays) {
  history.truth.checkpoints.front().removed.reset();
  EXPECT_THAT(broken(), Contains("no_leak"));
}

TEST_F(RestoreCheckers, ObjectToACheckpointThatIsNotUsed) {
  history.truth.namespaces[run(resent).space].restored = false;
  EXPECT_THAT(broken(), Contains("recovers"));
}

} // namespace
} // namespace holdfast::faults
