#include "faults/checks/checks.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "faults/sim/simulator.hpp"

#include <gmock/gmock.h>

#include <set>

// Each checker must object to a history that has been tampered with. tools/mutants shows the same
// with bugs in the real source, but takes too long for every build.
namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;
using testing::Contains;

class Checkers : public testing::Test {
protected:
  Result& result(StepIndex step) { return *history.calls.at(step).result; }

  [[nodiscard]] std::set<std::string_view> broken() const {
    std::set<std::string_view> promises;
    for (const Violation& violation : check(history))
      promises.insert(violation.promise);
    return promises;
  }

  History history = simulate(parse_scenario(R"({"format": 1, "steps": [
    {"cell": {"session": "a", "do": [{"print": "one"}, {"tool": "echo"}]}},
    {"cell": {"session": "a", "do": []}, "expect": {"kernel": {"reused": true}}},
    {"fault": "kill"},
    {"cell": {"session": "a", "do": []}},
    {"cell": {"session": "b", "do": []}}]})"));
};

TEST_F(Checkers, AcceptTheHistoryAsItWas) {
  EXPECT_THAT(broken(), testing::IsEmpty());
}

TEST_F(Checkers, ObjectToALateMissingOrSecondAnswer) {
  auto& answers = history.calls.at(4).answers;
  answers[0].time += 326s;
  EXPECT_THAT(broken(), Contains("no_hang"));
  answers[0].time -= 326s;
  answers.push_back(answers[0]);
  EXPECT_THAT(broken(), Contains("no_hang"));
  answers.clear();
  history.calls.at(4).result.reset();
  EXPECT_THAT(broken(), Contains("no_hang"));
}

TEST_F(Checkers, ObjectToALossThatIsNotTold) {
  result(3).kernel.state_lost = false;
  EXPECT_THAT(broken(), Contains("no_silent_loss"));
}

TEST_F(Checkers, ObjectToALossOfAKernelThatLivesOn) {
  result(1).kernel = result(3).kernel;
  EXPECT_THAT(broken(), Contains("no_false_loss"));
}

TEST_F(Checkers, ObjectToACauseWithoutEvidence) {
  for (const Cause cause : {Cause::oom, Cause::evicted, Cause::unreachable, Cause::restart}) {
    result(3).kernel.cause = cause;
    EXPECT_THAT(broken(), Contains("no_false_loss")) << name_of(cause);
  }
}

TEST_F(Checkers, ObjectToACellThatRanTwice) {
  history.truth.runs.push_back(history.truth.runs[1]);
  EXPECT_THAT(broken(), Contains("at_most_once"));
}

TEST_F(Checkers, ObjectToRanNoOfACellThatRan) {
  result(1).ran = Ran::no;
  EXPECT_THAT(broken(), Contains("at_most_once"));
}

TEST_F(Checkers, ObjectToRepeatedOutput) {
  result(0).output += "one\n";
  EXPECT_THAT(broken(), Contains("at_most_once"));
}

TEST_F(Checkers, ObjectToTwoOwnersInOneNamespace) {
  history.truth.runs[3].space = history.truth.runs[2].space;
  EXPECT_THAT(broken(), Contains("isolation"));
}

TEST_F(Checkers, ObjectToADispatchAfterTheResult) {
  history.dispatches[0].when = history.calls.at(1).made;
  EXPECT_THAT(broken(), Contains("authority"));
}

TEST_F(Checkers, ObjectToAHostThatOnlyEverFails) {
  result(history.scenario_steps).status = Status::error;
  EXPECT_THAT(broken(), Contains("recovers"));
}

TEST_F(Checkers, ObjectToAKernelThatSurvivesItsClose) {
  history.truth.namespaces.back().died.reset();
  EXPECT_THAT(broken(), Contains("no_leak"));
}

TEST_F(Checkers, ObjectToABrokenExpectation) {
  result(1).kernel.reused = false;
  EXPECT_THAT(broken(), Contains("expect"));
}

} // namespace
} // namespace holdfast::faults
