#include "protocol/wire/runner_program.hpp"
#include "tests/unit/machines/session/session_fixture.hpp"

namespace holdfast::fakes {
namespace {

using SessionCell = SessionFixture;

TEST_F(SessionCell, MovesToANewKernelIfTheOldOneDiedBeforeItArrived) {
  run_cell();
  const CallId call = execute();
  end_job(Gone{{Cause::idle}});
  kernel_starts();
  cell_succeeds();
  EXPECT_EQ(answers.at(call).status, Status::success);
  EXPECT_EQ(answers.at(call).kernel.cause, Cause::idle);
}

TEST_F(SessionCell, DoesNotMoveIfAnotherHostIsClosingTheSession) {
  run_cell();
  const CallId call = execute();
  store.foreign_locks = {key + "-c"};
  end_job(Gone{});
  EXPECT_THAT(answers.at(call).error, HasSubstr("closed before it started"));
  EXPECT_FALSE(answers.at(call).kernel.state_lost);
}

TEST_F(SessionCell, FallsBackWhenTwoKernelsDieBeforeItReachesThem) {
  const CallId call = begin_cell();
  end_job(Gone{});
  kernel_starts();
  end_job(Gone{{Cause::signal}});
  EXPECT_EQ(orders.last<RunThrowaway>().spawn_options.remote_dir, "/tmp");
  cell_succeeds();
  EXPECT_EQ(answers.at(call).kernel.mode, KernelMode::per_call);
  EXPECT_EQ(answers.at(call).kernel.execution_count, executions);
  EXPECT_THAT(answers.at(call).kernel.note, HasSubstr("two in a row"));
  EXPECT_FALSE(answers.at(call).kernel.state_lost) << "those kernels held nothing";
}

TEST_F(SessionCell, InAThrowawayProcessGetsOnlyThePacksThatItNeedsAndAWarning) {
  const CallId call = execute();
  end_job(Refusal{"no fork"});
  EXPECT_EQ(plans.at(worker).kind, KernelPlan::Kind::throwaway);
  const std::size_t plain = orders.last<RunThrowaway>().cell.packs.size();
  end_job(Aborted{}, Ran::yes);
  EXPECT_THAT(answers.at(call).error, HasSubstr("hanging up"));
  EXPECT_TRUE(answers.at(call).kernel.ended);
  EXPECT_THAT(world.warnings, ElementsAre(HasSubstr("no fork")));
  EXPECT_FALSE(holds_slot());
  execute({.script = Script{}});
  end_job(Refusal{"no fork"});
  EXPECT_GT(orders.last<RunThrowaway>().cell.packs.size(), plain);
  EXPECT_LT(orders.last<RunThrowaway>().cell.packs.size(), runner::packs.size());
  end_job(Unreached{});
  EXPECT_FALSE(run_cell().kernel.state_lost)
      << "one throwaway cell was told of, the other never ran";
}

TEST_F(SessionCell, IsToldOfAThrowawayCellWhoseResultNobodyHeard) {
  const CallId call = execute();
  end_job(Refusal{});
  cancel(call);
  cell_succeeds();
  EXPECT_THAT(run_cell().kernel.note, HasSubstr("previous cell ran in a throwaway process"));
}

TEST_F(SessionCell, TakesAHigherNumberIfTheKernelIsAheadOfTheRecord) {
  begin_cell();
  end_job(Superseded{{8}, CellNumber{8}});
  EXPECT_EQ(orders.last<WatchCell>().number.value, 8);
  end_job(Superseded{{9}});
  EXPECT_EQ(orders.last<RunCell>().number.value, 10);
  EXPECT_EQ(store.record().kernel.value().executions, 1);
}

TEST_F(SessionCell, IsNotSentAgainIfItMayHaveRunBeforeALaterOne) {
  EXPECT_THAT(cell_ending_with(Superseded{{8}}, Ran::unknown).error, HasSubstr("result is lost"));
  EXPECT_EQ(orders.count<RunCell>(), 1);
}

TEST_F(SessionCell, WaitsForAnOrphanThenGetsItsOutputAndAFullBudget) {
  store.put(with_orphan());
  const CallId call = execute();
  send(KernelAnswered{worker, {.started = {3}, .remaining = 200s, .secrets = {"hunter2"}}});
  EXPECT_EQ(store.record().busy_until, world.wall_time() + 200s + limits::usable_slack);
  pass(100s);
  cell_succeeds("hunter2 and hunt");
  EXPECT_EQ(orders.last<RunCell>().deadline, world.clock + 80s + limits::usable_slack);
  cell_succeeds("own");
  EXPECT_THAT(answers.at(call).background_output, testing::EndsWith(" and hunt"));
  EXPECT_EQ(answers.at(call).masked, 1);
  EXPECT_EQ(answers.at(call).output, "own");
  EXPECT_EQ(shown, "own");
  EXPECT_EQ(run_cell().background_output, "");
}

TEST_F(SessionCell, DoesNotRunBehindAnOrphanThatIsOutOfReachOrOverdue) {
  store.put(with_orphan());
  EXPECT_EQ(cell_ending_with(Unreached{}, Ran::unknown).ran, Ran::no);
  const CallId call = execute();
  send(KernelAnswered{worker, {.remaining = 1s}});
  end_job(Overdue{}, Ran::yes);
  EXPECT_EQ(answers.at(call).error_code, ErrorCode::busy);
  EXPECT_EQ(orders.count<RunCell>(), 0);
}

TEST_F(SessionCell, DoesNotRunIfACloseKilledTheOrphanInItsWay) {
  store.put(with_orphan());
  const CallId call = execute();
  end_job(Finished{.status = Finished::Status::died, .death = Death{.closed = true}}, Ran::yes);
  EXPECT_THAT(answers.at(call).error, HasSubstr("closed before it started"));
  EXPECT_EQ(orders.count<StartKernel>(), 0);
}

TEST_F(SessionCell, ThatWasInterruptedIsNotMovedToANewKernel) {
  const CallId call = begin_cell();
  send(Interrupt{box, [](bool /*found*/) {}});
  end_job(Gone{{Cause::oom}});
  EXPECT_THAT(answers.at(call).error, HasSubstr("interrupted before it started"));
  EXPECT_EQ(orders.count<StartKernel>(), 1);
}

TEST_F(SessionCell, SaysWhatItWaitsForInEachState) {
  const auto waits_for = [this](const std::string& goal) {
    EXPECT_THAT(session->waiting_for(), HasSubstr(goal));
  };
  store.put(with_orphan());
  store.foreign_locks = {key};
  slots_are_free = false;
  execute();
  waits_for("a free slot");
  send(SlotGranted{host.last<SlotWanted>().ticket});
  waits_for("the owner's lock");
  store.foreign_locks.clear();
  pass(limits::longest_lock_pause);
  waits_for("an earlier cell to end");
  end_job(Gone{{Cause::oom}}, Ran::yes);
  waits_for("a kernel to start");
  kernel_starts();
  waits_for("its cell to end");
  cell_succeeds();
  waits_for("a call");
}

} // namespace
} // namespace holdfast::fakes
