#include "tests/unit/machines/session/session_fixture.hpp"

namespace holdfast::fakes {
namespace {

struct Losses : testing::Test, SlowStorePort<SessionPort> {
  FakeServices world;
  Settings settings;
  SessionParts parts{{world, *this, settings, SessionId{1}, box}};
  LossReporter& losses = parts.losses;
  LockedRecord& record = parts.record;
  const UnreportedChanges oom{.loss = Loss{Cause::oom, "Out of memory."}};

  void SetUp() override {
    world.store.put({.target = box, .kernel = LiveKernel{{first_kernel}}, .cells = {1}});
    record.try_lock(false, world.clock + 1s, [](const LockedRecord::Attempt& /*attempt*/) {});
    run_store_jobs([this](StoreJobDone done) { parts.jobs.on_done(done); });
  }
  bool is_a_loss(const Death& death, std::uint64_t executions, Ran ran) {
    record->kernel = LiveKernel{.handle = {first_kernel}, .executions = executions};
    record->unreported = {};
    losses.record_death(death, ran, "c1");
    EXPECT_FALSE(record->kernel);
    return record->unreported.loss.has_value();
  }

  void tell_host(ToHost /*message*/) override { ADD_FAILURE(); }
  void start_kernel_actor(KernelPlan /*plan*/) override { ADD_FAILURE(); }
  void tell_kernel(KernelId /*kernel*/, ToKernel /*message*/) override { ADD_FAILURE(); }
  void answer_operation(CallId /*call*/, const OperationResult& /*result*/) override {
    ADD_FAILURE();
  }
  bool answer(CallId /*call*/, const Result& /*result*/) override { return false; }
  void show(CallId /*call*/, OutputStream /*stream*/, std::string_view /*text*/) override {}
};

TEST_F(Losses, ADeathIsALossOnlyIfTheKernelMayHaveHeldStateAndWasNotClosed) {
  EXPECT_FALSE(is_a_loss({Cause::oom}, 0, Ran::no));
  EXPECT_FALSE(is_a_loss({.closed = true}, 1, Ran::yes));
  EXPECT_TRUE(is_a_loss({Cause::oom}, 0, Ran::unknown));
  EXPECT_TRUE(is_a_loss({Cause::idle}, 1, Ran::no));
  EXPECT_EQ(record->unreported.loss.value().cause, Cause::idle);
}

TEST_F(Losses, OnlyWhatWasReportedLeavesTheRecord) {
  record->unreported = {oom.loss, true, true};
  losses.mark_reported({.reset = true}, {CallId{1}});
  EXPECT_EQ(record->unreported, (UnreportedChanges{oom.loss, false, true}));
  losses.mark_reported(oom, {CallId{2}});
  EXPECT_EQ(record->unreported, UnreportedChanges{.throwaway = true});
  losses.mark_reported({.throwaway = true}, {CallId{3}});
  EXPECT_TRUE(record->unreported.empty());
}

TEST_F(Losses, AReportIsTakenBackOnceAndOnlyWhenAllItsCallersHaveCancelled) {
  losses.mark_reported(oom, {CallId{1}, CallId{2}});
  EXPECT_FALSE(losses.take_back(CallId{3}));
  EXPECT_FALSE(losses.take_back(CallId{1}));
  EXPECT_EQ(losses.take_back(CallId{2}), oom);
  EXPECT_FALSE(losses.take_back(CallId{2}));
  losses.mark_reported(oom, {CallId{4}});
  losses.forget();
  EXPECT_FALSE(losses.take_back(CallId{4}));
}

TEST_F(Losses, WhatIsPutBackGivesWayToALaterLossAResetOrAClose) {
  for (const UnreportedChanges& later :
       {UnreportedChanges{.loss = Loss{Cause::idle}}, UnreportedChanges{.reset = true}}) {
    record->unreported = later;
    losses.put_back(oom);
    EXPECT_EQ(record->unreported, later);
  }
  record->unreported = {.throwaway = true};
  record->closed = true;
  losses.put_back(oom);
  EXPECT_FALSE(record->unreported.loss);
  record->closed = false;
  losses.put_back(oom);
  EXPECT_EQ(record->unreported, (UnreportedChanges{oom.loss, false, true}));
}

TEST_F(Losses, AResultPutsTheLossBeforeItsOwnNote) {
  Result result{.kernel = {.note = "Own."}};
  report_changes(result, oom);
  EXPECT_EQ(result.kernel.note, "Out of memory. Own.");
  EXPECT_TRUE(result.kernel.state_lost);
  EXPECT_FALSE(result.kernel.state_reset);
}

TEST_F(Losses, AThrowawayCellIsALossOnlyToACellThatHasAKernel) {
  for (const KernelMode mode : {KernelMode::session, KernelMode::per_call}) {
    Result result{.kernel = {.mode = mode}};
    report_changes(result, {.throwaway = true});
    EXPECT_EQ(result.kernel.state_lost, mode == KernelMode::session);
  }
}

using SessionLoss = SessionFixture;

TEST_F(SessionLoss, IsToldOnceAndOnlyWithACellThatRan) {
  run_cell();
  kernel_dies_idle();
  EXPECT_FALSE(holds_slot());
  end_job(Disposed{});
  EXPECT_THAT(store.record().retired, IsEmpty());
  EXPECT_FALSE(cell_ending_with(Unreached{}, Ran::no).kernel.state_lost);
  const Result told = run_cell();
  EXPECT_EQ(told.kernel.cause, Cause::oom);
  EXPECT_THAT(told.kernel.note, HasSubstr("run again whatever set them up"));
  EXPECT_TRUE(store.record().unreported.empty());
  EXPECT_FALSE(run_cell().kernel.state_lost);
}

TEST_F(SessionLoss, IsToldAgainIfItsCallerThrewTheAnswerAway) {
  run_cell();
  kernel_dies_idle();
  run_cell();
  cancel(CallId{calls});
  EXPECT_TRUE(store.record().unreported.loss);
  EXPECT_EQ(run_cell().kernel.cause, Cause::oom);
  const CallId thrown_away{calls};
  const CallId running = execute();
  cancel(thrown_away);
  EXPECT_TRUE(store.record().unreported.loss);
  cell_succeeds();
  EXPECT_EQ(answers.at(running).kernel.cause, Cause::oom);
}

TEST_F(SessionLoss, ThatCannotBePutBackInTheRecordIsWarnedOf) {
  cell_ending_with(Gone{{Cause::oom}}, Ran::yes);
  store.unreadable = true;
  cancel(CallId{calls});
  EXPECT_THAT(world.warnings, ElementsAre(HasSubstr("a loss may go untold")));
}

TEST_F(SessionLoss, ThatNobodyHeardComesWithWaitAndThenNotWithTheNextCell) {
  cancel(begin_cell());
  end_job(Gone{{Cause::oom}}, Ran::yes);
  EXPECT_TRUE(answers.at(wait()).kernel.state_lost);
  EXPECT_TRUE(answers.at(wait()).kernel.state_lost) << "`wait` repeats a result";
  cancel(CallId{calls});
  EXPECT_FALSE(run_cell().kernel.state_lost);
}

TEST_F(SessionLoss, MayComeWithARunningAnswerAndThenNotWithTheResult) {
  run_cell();
  kernel_dies_idle();
  const CallId call = begin_cell({.wait = 1s});
  cell_prints("so far\n");
  pass(1s);
  EXPECT_EQ(answers.at(call).status, Status::running);
  EXPECT_EQ(answers.at(call).output, "so far\n");
  EXPECT_TRUE(answers.at(call).kernel.state_lost);
  const CallId later = wait();
  end_job(Finished{Finished::Status::success}, Ran::yes);
  EXPECT_FALSE(answers.at(later).kernel.state_lost);
}

} // namespace
} // namespace holdfast::fakes
