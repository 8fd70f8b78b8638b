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

  History history = simulate(parse_scenario(R"({"format": 2, "steps": [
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

class MachineCheckers : public Checkers {
protected:
  MachineCheckers() {
    history =
        simulate(parse_scenario(R"({"format": 3, "settings": {"backend": "slurm://"}, "steps": [
      {"cell": {"session": "a", "do": []}},
      {"fault": "machine_removed"},
      {"cell": {"session": "a", "do": []}},
      {"wait": 1},
      {"fault": "machine_queued"},
      {"cell": {"session": "b", "do": []}}]})"));
    EXPECT_THAT(broken(), testing::IsEmpty());
  }
};

TEST_F(MachineCheckers, ObjectToAMachineThatOutlivesItsCloseOrStaysForGood) {
  history.truth.machines.at(1).ended = history.duration + 1s;
  EXPECT_THAT(broken(), Contains("no_leak"));
  history.calls.at(history.steps.size() - 2).had_problems = true;
  EXPECT_THAT(broken(), testing::IsEmpty());
  history.truth.machines.at(1).ended.reset();
  EXPECT_THAT(broken(), Contains("no_leak"));
}

TEST_F(MachineCheckers, ObjectToTwoMachinesForOneSession) {
  history.truth.machines.at(0).ended = history.truth.machines.at(1).requested + 1ms;
  EXPECT_THAT(broken(), Contains("no_leak"));
}

TEST_F(MachineCheckers, ObjectToAWrongCauseForALostMachine) {
  for (const Cause cause : {Cause::idle, Cause::time_limit, Cause::oom}) {
    result(2).kernel.cause = cause;
    EXPECT_THAT(broken(), Contains("no_false_loss")) << name_of(cause);
  }
}

TEST_F(MachineCheckers, ObjectToAQueueThatIsTakenForABrokenLink) {
  result(5).error_code = ErrorCode::unreachable;
  EXPECT_THAT(broken(), Contains("working_link"));
}

class OperationCheckers : public Checkers {
protected:
  OperationCheckers() {
    history = simulate(parse_scenario(R"({"format": 3, "steps": [
      {"set": {"session": "a", "name": "x", "to": "one"}},
      {"fault": "kill"},
      {"cell": {"session": "a", "whole": true, "do": [{"print": "two"}]}},
      {"upload": {"session": "a", "bytes": 20000}},
      {"download": {"session": "a", "bytes": 20000}},
      {"download": {"session": "a", "bytes": 200000, "disk": "full"}},
      {"result": "a"}]})"));
  }

  Truth::Work& upload() { return history.truth.works.at(1); }
};

TEST_F(OperationCheckers, AcceptTheHistoryAsItWas) {
  EXPECT_THAT(broken(), testing::IsEmpty());
}

TEST_F(OperationCheckers, ObjectToAnAnswerLongAfterTheDataLastMoved) {
  // It is the healed phase's upload, since a later cell would pass for an orphan in its way.
  history.calls.at(history.scenario_steps + 1).answers[0].time += 326s;
  EXPECT_THAT(broken(), Contains("no_hang"));
}

TEST_F(OperationCheckers, ObjectToAValueThatIsLostInSilence) {
  result(2).kernel.state_lost = false;
  EXPECT_THAT(broken(), Contains("no_silent_loss"));
}

TEST_F(OperationCheckers, ObjectToAnUploadThatWasDoneTwice) {
  history.truth.works.push_back(upload());
  EXPECT_THAT(broken(), Contains("at_most_once"));
}

TEST_F(OperationCheckers, ObjectToAnUploadThatLandsAfterALaterCall) {
  *upload().ended = history.calls.at(5).made.time;
  EXPECT_THAT(broken(), Contains("at_most_once"));
}

TEST_F(OperationCheckers, ObjectToADownloadThatLacksAByte) {
  history.truth.host_ends.at(4).written.pop_back();
  EXPECT_THAT(broken(), Contains("whole_or_absent"));
}

TEST_F(OperationCheckers, ObjectToStagingThatIsLeftOnTheHost) {
  history.truth.host_ends.at(5) = {.written = "half"};
  EXPECT_THAT(broken(), Contains("whole_or_absent"));
}

TEST_F(OperationCheckers, ObjectToStagingThatIsLeftInTheKernel) {
  upload().ended.reset();
  EXPECT_THAT(broken(), Contains("whole_or_absent"));
}

TEST_F(OperationCheckers, ObjectToAWaitWhoseResultHasChanged) {
  result(6) = {.status = Status::error, .error_code = ErrorCode::no_cell};
  EXPECT_THAT(broken(), Contains("own_result"));
}

TEST_F(OperationCheckers, ObjectToAGapInWholeOutputWhetherToldOrNot) {
  history.calls.at(2).streamed = "to\n";
  EXPECT_THAT(broken(), Contains("whole_output"));
  history.truth.omitted.at(2) = 1;
  EXPECT_THAT(broken(), Contains("whole_output"));
}

class WorkCheckers : public Checkers {
protected:
  WorkCheckers() {
    history = simulate(parse_scenario(R"({"format": 2, "steps": [
      {"cell": {"session": "a", "cwd": "/one", "do": [{"job": 1, "prints": "score 0.93"}]}},
      {"wait": 2},
      {"fault": "idle_exit"},
      {"wait": 1},
      {"cell": {"session": "a", "do": [{"at_exit": 1}, {"print": "amber-lantern-quay"}]}},
      {"cell": {"session": "a", "do": [{"sleep": 5, "stubborn": true}]},
       "during": [{"at": "cell_started", "fault": "interrupt"}]}]})"));
  }
};

TEST_F(WorkCheckers, AcceptTheHistoryAsItWas) {
  EXPECT_THAT(broken(), testing::IsEmpty());
}

TEST_F(WorkCheckers, ObjectToAKillByAnInterruptThatOnlyAsked) {
  history.truth.namespaces[1].cause = "interrupt";
  EXPECT_THAT(broken(), Contains("no_unasked_kill"));
  history.settings.interrupt_grace = 2s;
  EXPECT_THAT(broken(), testing::Not(Contains("no_unasked_kill")));
}

TEST_F(WorkCheckers, ObjectToADisposalThatNobodyAskedFor) {
  history.truth.namespaces[0].cause = "closed";
  EXPECT_THAT(broken(), Contains("no_unasked_kill"));
}

TEST_F(WorkCheckers, ObjectToAnIdleExitUnderAWorkingJob) {
  history.truth.jobs[0].done.reset();
  EXPECT_THAT(broken(), Contains("no_unasked_kill"));
  history.truth.namespaces[0].cause.clear();
  EXPECT_THAT(broken(), Contains("no_unasked_kill"));
}

TEST_F(WorkCheckers, ObjectToExitHandlersThatWereCutShort) {
  history.truth.namespaces[1].exit_work = 1s;
  EXPECT_THAT(broken(), Contains("orderly_end"));
}

TEST_F(WorkCheckers, ObjectToLastOutputThatIsLost) {
  result(4).background_output.clear();
  EXPECT_THAT(broken(), Contains("last_output"));
}

TEST_F(WorkCheckers, ObjectToLastOutputThatComesTwice) {
  result(5).background_output = result(4).background_output;
  EXPECT_THAT(broken(), Contains("last_output"));
}

TEST_F(WorkCheckers, ObjectToASecretThatShows) {
  result(4).output = history.truth.runs[1].printed;
  EXPECT_THAT(broken(), Contains("masking"));
}

TEST_F(WorkCheckers, ObjectToACellInTheWrongDirectory) {
  history.truth.runs[0].directory = "/two";
  EXPECT_THAT(broken(), Contains("directory"));
}

TEST_F(WorkCheckers, ObjectToATokenOfAKnownShape) {
  result(4).error = shaped_secret;
  EXPECT_THAT(broken(), Contains("masking"));
}

TEST_F(Checkers, ObjectToAResultWithTheIdOfAnotherCell) {
  result(1).cell_id = result(0).cell_id;
  EXPECT_THAT(broken(), Contains("own_result"));
}

TEST_F(Checkers, ObjectToOutputForACellThatNeverRan) {
  history.truth.runs.erase(history.truth.runs.begin());
  EXPECT_THAT(broken(), Contains("own_result"));
}

TEST_F(Checkers, ObjectToALossThatIsToldTwice) {
  result(history.scenario_steps).kernel = result(3).kernel;
  history.truth.runs.erase(history.truth.runs.begin() + 2);
  result(3).ran = Ran::unknown;
  result(3).status = Status::error;
  EXPECT_THAT(broken(), Contains("no_false_loss"));
}

TEST_F(Checkers, ObjectToMoreKernelsThanAllowed) {
  history.settings.max_kernels = 1;
  EXPECT_THAT(broken(), Contains("max_kernels"));
}

TEST_F(Checkers, ObjectToAnInternalErrorThatNothingCaused) {
  result(1).error_code = ErrorCode::internal;
  EXPECT_THAT(broken(), Contains("no_hang"));
}

TEST_F(Checkers, LeaveOutTheTimeWhenAHostWasStopped) {
  const Call& call = history.calls.at(4);
  history.calls.at(4).answers[0].time += 326s;
  history.injections.push_back({.fault = {Fault::Kind::host_suspend},
                                .began = call.answers[0].time - 326s,
                                .ended = call.answers[0].time,
                                .host = call.host.next()});
  EXPECT_THAT(broken(), Contains("no_hang"));
  history.injections.back().host = call.host;
  EXPECT_THAT(broken(), testing::Not(Contains("no_hang")));
}

class LinkCheckers : public Checkers {
protected:
  LinkCheckers() {
    history = simulate(parse_scenario(R"({"format": 2,
      "settings": {"reconnect_grace": 1, "on_unreachable": "abandon"}, "steps": [
      {"cell": {"session": "a", "do": [{"print": "early"}, {"sleep": 20}]},
       "during": [{"at": 15, "fault": "host_crash"}]},
      {"cell": {"session": "a", "do": []}},
      {"cell": {"session": "a", "do": [{"sleep": 60}]},
       "during": [{"at": 5, "fault": "ssh_stall", "for": 30}]}]})"));
  }

  /// Makes bytes arrive on `link` five times a second, up to `time`.
  static void keep_busy(Truth::Link& link, Duration time) {
    link.heard.clear();
    for (Duration ago = 3s; ago > 0s; ago -= 200ms)
      link.heard.push_back(time - ago);
  }
};

TEST_F(LinkCheckers, AcceptTheHistoryAsItWas) {
  EXPECT_THAT(broken(), testing::IsEmpty());
  EXPECT_EQ(result(2).kernel.cause, Cause::unreachable);
}

TEST_F(LinkCheckers, ObjectToAnOrphansOutputThatIsDropped) {
  result(1).background_output.clear();
  EXPECT_THAT(broken(), Contains("orphan_output"));
}

TEST_F(LinkCheckers, ObjectToASilenceThatGoesUnnoticed) {
  history.truth.links[0].heard.resize(1);
  EXPECT_THAT(broken(), Contains("silent_link"));
}

TEST_F(LinkCheckers, ObjectToALinkThatIsDroppedWhileItsBytesArrive) {
  Truth::Link& link = *std::ranges::find(history.truth.links, true, &Truth::Link::distrusted);
  keep_busy(link, *link.closed);
  EXPECT_THAT(broken(), Contains("working_link"));
}

TEST_F(LinkCheckers, ObjectToAKernelThatIsGivenUpOnALinkThatIsOnlySlow) {
  history.injections.back().fault.kind = Fault::Kind::slow_link;
  EXPECT_THAT(broken(), testing::Not(Contains("working_link")));
  keep_busy(history.truth.links.back(), history.calls.at(2).answers[0].time);
  EXPECT_THAT(broken(), Contains("working_link"));
}

TEST_F(LinkCheckers, ObjectToAStoppedHostThatBlamesItsLink) {
  history.injections.back().fault.kind = Fault::Kind::host_suspend;
  history.injections.back().host = history.calls.at(2).host;
  EXPECT_THAT(broken(), Contains("working_link"));
}

TEST_F(LinkCheckers, ObjectToALossThatIsToldAndNotSaved) {
  history.truth.recorded_at_loss[2] = 0;
  EXPECT_THAT(broken(), Contains("no_false_loss"));
}

// The cells that never get a turn sort between the first one and the start of its second kernel.
TEST(LastOutput, AJobsLineMayGoWithAResultThatNobodyFetches) {
  const History history = simulate(parse_scenario(R"({"format": 2, "seed": 2, "steps": [
    {"cell": {"session": "a", "wait": 0.5,
              "do": [{"job": 0.05, "prints": "score 629173"}, {"tool": "echo", "at_once": 3}]},
     "during": [{"at": "kernel_spawned", "fault": "state_dir_slow", "for": 0.5, "by": 1}]},
    {"fault": "zombie", "session": "a"},
    {"cell": {"session": "a", "do": [], "reset": true}, "background": true},
    {"cell": {"session": "a", "do": []}, "background": true},
    {"result": "a", "during": [{"at": "cell_started", "fault": "disk_full", "for": 1},
                               {"at": "fell_back", "fault": "power_cut"}]}]})"));
  EXPECT_THAT(check(history), testing::IsEmpty());
}

TEST(NoHang, ACellOfAFailedSessionMayBeFetchedLongAfterItsDeadline) {
  const History history = simulate(parse_scenario(R"({"format": 2, "seed": 6,
    "settings": {"timeout": 10, "connect_timeout": 5}, "steps": [
    {"cell": {"session": "a", "do": []}},
    {"fault": "ssh_stall", "for": 9},
    {"cell": {"session": "a", "do": [], "wait": 2},
     "during": [{"at": 0.001, "fault": "actor_throws", "for": 15, "actor": "kernel"}]},
    {"wait": 30},
    {"result": "a"}]})"));
  EXPECT_THAT(check(history), testing::IsEmpty());
}

} // namespace
} // namespace holdfast::faults
