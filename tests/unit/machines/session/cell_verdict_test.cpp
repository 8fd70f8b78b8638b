#include "actors/session/cell_verdict.hpp"
#include "tests/unit/machines/fake_world.hpp"

namespace holdfast::fakes {
namespace {

/// A caller's own cell, which has started in a kernel that had run two.
struct VerdictOnACell : testing::Test {
  CellSituation situation{.ran = Ran::yes, .own_timeout = 60s, .saw_events = true};
  Record record{.kernel = LiveKernel{.handle = {first_kernel}, .executions = 2},
                .pending = CellNumber{3}};
  const Finished success{.status = Finished::Status::success, .duration = 3s};
  const Unreached machine_gone{{.outlook = TransportFailure::Outlook::machine_gone}};

  [[nodiscard]] CellVerdict judge(const CellOutcome& outcome) const {
    return judge_cell(outcome, situation, record, Secrets({"hunter2"}), {.output = "so far"});
  }
};

TEST_F(VerdictOnACell, ASuccessKeepsItsOutputAndItsKernel) {
  const CellVerdict verdict = judge(success);
  EXPECT_EQ(verdict.result.status, Status::success);
  EXPECT_EQ(verdict.result.ran, Ran::yes);
  EXPECT_EQ(verdict.result.output, "so far");
  EXPECT_EQ(verdict.result.duration, 3s);
  EXPECT_TRUE(verdict.cell_is_over && verdict.reports_changes);
  EXPECT_FALSE(verdict.loss || verdict.abandon || verdict.result.kernel.ended);
}

TEST_F(VerdictOnACell, AnErrorIsMaskedAndItsSecretsCounted) {
  const Result result = judge(Finished{Finished::Status::error, "KeyError: hunter2"}).result;
  EXPECT_THAT(result.error, testing::AllOf(HasSubstr("KeyError"), Not(HasSubstr("hunter2"))));
  EXPECT_EQ(result.masked, 1);
}

TEST_F(VerdictOnACell, AnOrphanIsOverOnlyIfSomebodyTakesItsResult) {
  situation.awaited = false;
  EXPECT_TRUE(judge(success).cell_is_over);
  situation.own_timeout.reset();
  EXPECT_FALSE(judge(success).cell_is_over);
  situation.awaited = true;
  EXPECT_TRUE(judge(success).cell_is_over);
}

TEST_F(VerdictOnACell, ATimeoutNamesItsLimitOnlyToTheCallerThatSetIt) {
  const Finished timeout{Finished::Status::timeout};
  EXPECT_THAT(judge(timeout).result.error, HasSubstr("timed out after 60 s and was stopped"));
  situation.own_timeout.reset();
  EXPECT_THAT(judge(timeout).result.error, HasSubstr("timed out and was stopped"));
}

TEST_F(VerdictOnACell, TheCountOfExecutionsIsInferredOnlyForAnOwnCellWithoutEvents) {
  EXPECT_EQ(judge(Overdue{}).result.kernel.execution_count, 0);
  situation.saw_events = false;
  EXPECT_EQ(judge(Overdue{}).result.kernel.execution_count, 3);
  record.kernel->executions = 0;
  EXPECT_FALSE(judge(Overdue{}).result.kernel.reused);
  situation.own_timeout.reset();
  EXPECT_EQ(judge(Overdue{}).result.kernel.execution_count, 0);
}

TEST_F(VerdictOnACell, AKernelOutOfReachIsAbandonedOnlyIfAskedAndTheCellMayHaveRun) {
  EXPECT_FALSE(judge(Unreached{}).abandon);
  EXPECT_THAT(judge(Unreached{}).result.kernel.note, HasSubstr("Its kernel was kept"));
  situation.abandons = true;
  EXPECT_TRUE(judge(Unreached{}).abandon);
  EXPECT_EQ(judge(Unreached{}).result.kernel.note, "");
  EXPECT_FALSE(judge(machine_gone).abandon);
  situation.ran = Ran::no;
  EXPECT_FALSE(judge(Unreached{}).abandon);
}

TEST_F(VerdictOnACell, ACellThatDidNotRunReportsChangesOnlyIfItFoundTheKernelLost) {
  situation.ran = Ran::no;
  EXPECT_FALSE(judge(Unreached{}).reports_changes);
  EXPECT_EQ(judge(machine_gone).loss.value().ran, Ran::unknown) << "an orphan was pending";
  record.pending.reset();
  const CellVerdict verdict = judge(machine_gone);
  EXPECT_EQ(verdict.loss.value().ran, Ran::no);
  EXPECT_TRUE(verdict.reports_changes);
  EXPECT_FALSE(verdict.result.kernel.ended);
}

TEST_F(VerdictOnACell, AnAbortClosesTheKernelUnlessTheCellNeverStarted) {
  EXPECT_TRUE(judge(Aborted{}).loss.value().death.closed);
  situation.ran = Ran::no;
  situation.called_off = "Called off";
  const CellVerdict verdict = judge(Aborted{});
  EXPECT_EQ(verdict.result.error, "Called off");
  EXPECT_TRUE(verdict.cell_is_over);
  EXPECT_FALSE(verdict.loss);
}

TEST_F(VerdictOnACell, AThrowawayProcessAlwaysEndsAndIsNoLostKernel) {
  situation.throwaway = true;
  record = {};
  const Finished killed{.status = Finished::Status::died, .death = Death{Cause::oom}};
  for (const CellOutcome& outcome : std::vector<CellOutcome>{success, killed, Aborted{}}) {
    EXPECT_TRUE(judge(outcome).result.kernel.ended);
    EXPECT_FALSE(judge(outcome).loss);
  }
  EXPECT_THAT(judge(Finished{Finished::Status::timeout}).result.error, HasSubstr("was killed"));
}

} // namespace
} // namespace holdfast::fakes
