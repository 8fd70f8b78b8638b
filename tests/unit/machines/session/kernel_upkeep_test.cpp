#include "tests/unit/machines/session/session_fixture.hpp"

namespace holdfast::fakes {
namespace {

using SessionLoss = SessionFixture;

TEST_F(SessionLoss, LeavesTheKernelsFilesWhileTheRecordStillNamesIt) {
  begin_cell();
  store.full = true;
  end_job(Gone{{Cause::oom}}, Ran::yes);
  EXPECT_EQ(orders.count<DisposeKernels>(), 0);
}

TEST_F(SessionLoss, StaysListedUntilItsLastOutputHasBeenRead) {
  cell_ending_with(Gone{{Cause::oom}}, Ran::yes);
  EXPECT_TRUE(orders.last<DisposeKernels>().keep_output);
  EXPECT_FALSE(host.last<SessionIdle>().quiet);
  end_job(Disposed{.unread = true});
  EXPECT_TRUE(host.last<SessionIdle>().quiet);
  EXPECT_THAT(store.record().retired, testing::SizeIs(1));
}

TEST_F(SessionLoss, IsNotRecordedForAKernelThatAnotherHostClosedOrReplaced) {
  run_cell();
  send(KernelDied{worker, {.closed = true}});
  EXPECT_FALSE(holds_slot());
  run_cell();
  store.put(with_orphan());
  kernel_dies_idle();
  EXPECT_TRUE(store.record().unreported.empty());
  EXPECT_FALSE(holds_slot());
}

TEST_F(SessionLoss, ADisposalThatFindsAnotherHostsKernelInTheRecordLetsGoOfItsOwn) {
  cell_ending_with(Gone{{Cause::oom}}, Ran::yes);
  const KernelId disposal = worker;
  run_cell();
  Record theirs = store.record();
  theirs.kernel->handle.address = {"/tmp/holdfast-3", {"three"}};
  store.put(theirs);
  send(DisposalEnded{disposal, Disposed{}});
  EXPECT_FALSE(holds_slot());
  execute();
  EXPECT_EQ(plans.at(worker).address, theirs.kernel->handle.address);
}

using SessionEviction = SessionFixture;

TEST_F(SessionEviction, EndsAnIdleKernelAndTellsTheNextCell) {
  run_cell();
  send(Evict{});
  EXPECT_THAT(orders.last<DisposeKernels>().kernels, ElementsAre(first_kernel));
  EXPECT_FALSE(holds_slot());
  EXPECT_EQ(host.last<SessionIdle>().orders, 2);
  EXPECT_EQ(run_cell().kernel.cause, Cause::evicted);
}

TEST_F(SessionEviction, SparesARunningOrphanAndAKernelThatItsIdleLimitHasEnded) {
  run_cell();
  pass(*settings.idle_timeout + 1ns);
  send(Evict{});
  EXPECT_FALSE(holds_slot());
  cell_ending_with(Unreached{}, Ran::yes);
  send(Evict{});
  EXPECT_FALSE(holds_slot());
  EXPECT_TRUE(store.record().kernel);
  EXPECT_EQ(orders.count<DisposeKernels>(), 0);
}

TEST_F(SessionEviction, ThatCannotBeWrittenDownLeavesTheKernelAlive) {
  run_cell();
  store.full = true;
  send(Evict{});
  store.full = false;
  EXPECT_FALSE(holds_slot());
  EXPECT_THAT(world.warnings, ElementsAre("disk full"));
  EXPECT_TRUE(run_cell().kernel.reused);
}

} // namespace
} // namespace holdfast::fakes
