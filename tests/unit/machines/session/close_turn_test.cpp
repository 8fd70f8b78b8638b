#include "tests/unit/machines/session/session_fixture.hpp"

namespace holdfast::fakes {
namespace {

struct SessionClose : SessionFixture {
  void close() { send(EndHistory{{host.count<SessionClosed>() + 1}}); }
  CloseOutcome outcome() { return host.last<SessionClosed>().outcome; }
};

TEST_F(SessionClose, KillsTheKernelAndLeavesNothing) {
  close();
  EXPECT_EQ(outcome().closed, 0);
  run_cell();
  close();
  EXPECT_EQ(store.record().busy_until,
            world.wall_time() + 20s + limits::orderly_end + limits::last_attempt);
  EXPECT_THAT(orders.last<DisposeKernels>().kernels, ElementsAre(first_kernel));
  end_job(Disposed{});
  EXPECT_EQ(outcome().closed, 1);
  EXPECT_THAT(outcome().problems, IsEmpty());
  EXPECT_THAT(store.texts, IsEmpty());
  EXPECT_THAT(living, IsEmpty());
  EXPECT_FALSE(holds_slot());
  EXPECT_EQ(answers.at(wait()).error_code, ErrorCode::no_cell);
}

TEST_F(SessionClose, EndsTheRunningCellAndTurnsAwayThoseBehindIt) {
  const CallId running = begin_cell();
  const CallId queued = execute();
  close();
  const CallId after = wait();
  EXPECT_EQ(answers.at(queued).ran, Ran::no);
  EXPECT_EQ(orders.count<AbortJob>(), 1);
  end_job(Aborted{}, Ran::yes);
  EXPECT_THAT(answers.at(running).error, HasSubstr("closed while the cell ran"));
  EXPECT_TRUE(answers.at(running).kernel.ended);
  end_job(Disposed{});
  EXPECT_EQ(orders.count<DisposeKernels>(), 1);
  EXPECT_EQ(answers.at(after).error_code, ErrorCode::no_cell);
}

TEST_F(SessionClose, ForgetsTheResultOfACellThatNeverReachedAKernel) {
  execute();
  end_job(Unreached{});
  close();
  EXPECT_EQ(answers.at(wait()).error_code, ErrorCode::no_cell);
}

TEST_F(SessionClose, SaysSoToACellThatHadNotYetLeft) {
  const CallId call = begin_cell();
  close();
  end_job(Aborted{});
  EXPECT_THAT(answers.at(call).error, HasSubstr("closed before it started"));
}

TEST_F(SessionClose, KeepsAKernelThatIsOutOfReachListedUnlessItsMachineIsGone) {
  run_cell();
  close();
  end_job(Unreached{{.message = "cut"}});
  EXPECT_THAT(outcome().problems, ElementsAre(HasSubstr("could not be reached (cut)")));
  EXPECT_TRUE(store.record().closed);
  EXPECT_EQ(store.record().busy_until, WallTime{});
  close();
  end_job(Unreached{{.outlook = TransportFailure::Outlook::machine_gone}});
  EXPECT_EQ(outcome().closed, 0);
  EXPECT_THAT(store.texts, IsEmpty());
}

TEST_F(SessionClose, TriesEachOtherPythonOnceIfTheKernelsOwnIsGone) {
  run_cell({.python = "deleted"});
  settings.python = "configured";
  close();
  for (const char* python : {"deleted", "configured", "python3"}) {
    EXPECT_EQ(plans.at(worker).python, python);
    EXPECT_GT(store.record().busy_until, world.wall_time() + 20s);
    pass(10s);
    end_job(Unreached{{ErrorCode::no_python}});
  }
  EXPECT_THAT(outcome().problems, testing::SizeIs(1));
}

TEST_F(SessionClose, KillsTheKernelEvenOnAFullDiskAndAnnouncesThat) {
  run_cell();
  store.full = true;
  close();
  EXPECT_TRUE(store.our_locks.contains(key + "-c"));
  end_job(Disposed{});
  EXPECT_THAT(outcome().problems, ElementsAre(HasSubstr("disk full")));
}

TEST_F(SessionClose, KillsAnotherHostsKernelOnceToFreeTheLock) {
  store.put(with_orphan());
  store.foreign_locks = {key};
  close();
  EXPECT_TRUE(store.our_locks.contains(key + "-c"));
  end_job(Disposed{});
  pass(settings.connect_timeout);
  EXPECT_EQ(host.count<SessionClosed>(), 0);
  pass(limits::lock_handover + limits::longest_lock_pause);
  EXPECT_EQ(orders.count<DisposeKernels>(), 1);
  EXPECT_THAT(outcome().problems, ElementsAre(HasSubstr("another Holdfast process holds it")));
}

TEST_F(SessionClose, RemovesADamagedRecordAndLeavesAForeignOne) {
  store.texts[key] = record_text({.target = {{"b"}, box.backend}});
  close();
  EXPECT_THAT(outcome().problems, ElementsAre(HasSubstr("can't be used")));
  store.texts[key] = "{";
  close();
  EXPECT_THAT(store.texts, IsEmpty());
}

} // namespace
} // namespace holdfast::fakes
