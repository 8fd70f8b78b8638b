#include "tests/unit/machines/session/session_fixture.hpp"

namespace holdfast::fakes {
namespace {

using SessionWait = SessionFixture;

TEST_F(SessionWait, RepeatsTheLatestResultFromMemory) {
  EXPECT_EQ(answers.at(wait()).error_code, ErrorCode::no_cell);
  const Result result = run_cell({}, "kept");
  EXPECT_EQ(to_json(answers.at(wait())), to_json(result));
  EXPECT_EQ(orders.count<WatchCell>(), 0);
}

TEST_F(SessionWait, FetchesAnotherHostsResultAndNeverCallsAnEndedCellRunning) {
  run_cell();
  Record record = with_orphan();
  record.pending.reset();
  store.put(record);
  const CallId call = wait(1s);
  EXPECT_EQ(orders.last<WatchCell>().deadline, world.clock + 80s + limits::usable_slack);
  pass(5s);
  cell_succeeds("theirs");
  EXPECT_EQ(answers.at(call).output, "theirs");
  EXPECT_EQ(answers.at(call).cell_id, "0ld");
  EXPECT_EQ(answers.at(wait()).output, "theirs");
  EXPECT_EQ(plans.size(), 2) << "the other host may have taken over the link";
}

TEST_F(SessionWait, NamesTheCellThatTheKernelRanIfTheRecordWasBehind) {
  store.put(with_orphan());
  const CallId call = wait();
  end_job(Superseded{{7}});
  send(KernelAnswered{worker, {.started = {7}, .token = make_token("abc-7", "x")}});
  cell_succeeds();
  EXPECT_EQ(answers.at(call).cell_id, "abc-7");
  EXPECT_FALSE(holds_slot());
  EXPECT_THAT(living, IsEmpty());
}

TEST_F(SessionWait, NamesTheCellThatADeadKernelsLogBelongsTo) {
  store.put(with_orphan());
  const CallId call = wait();
  send(RemainsFound{worker, {.token = make_token("abc-7", "x")}});
  cell_prints();
  end_job(Gone{{Cause::oom}}, Ran::yes);
  EXPECT_EQ(answers.at(call).cell_id, "abc-7");
  EXPECT_EQ(answers.at(call).error_code, ErrorCode::kernel_died);
}

TEST_F(SessionWait, SaysIfTheResultWentWithItsKernel) {
  Record record = with_orphan();
  record.pending.reset();
  store.put(record);
  const CallId call = wait();
  end_job(Gone{{Cause::idle}}, Ran::unknown);
  EXPECT_EQ(answers.at(call).error_code, ErrorCode::no_cell);
  EXPECT_EQ(answers.at(call).kernel.cause, Cause::idle);
}

TEST_F(SessionWait, ThatIsCancelledLeavesTheOrphanForTheNextCell) {
  store.put(with_orphan());
  cancel(wait());
  EXPECT_EQ(orders.count<InterruptCell>(), 0);
  cell_succeeds();
  EXPECT_TRUE(store.record().pending);
}

TEST_F(SessionWait, IsEndedByACloseWhetherItHasTheLockOrNot) {
  store.put(with_orphan());
  const CallId watching = wait();
  send(EndHistory{});
  EXPECT_EQ(orders.count<AbortJob>(), 1);
  end_job(Aborted{}, Ran::yes);
  EXPECT_THAT(answers.at(watching).error, HasSubstr("closed while the cell ran"));
  end_job(Disposed{});
  store.foreign_locks = {key};
  const CallId locked_out = wait();
  send(EndHistory{});
  EXPECT_EQ(answers.at(locked_out).error, "The cell's session was closed");
}

} // namespace
} // namespace holdfast::fakes
