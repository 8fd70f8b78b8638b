#include "tests/unit/machines/session/session_fixture.hpp"

namespace holdfast::fakes {
namespace {

struct SessionInterrupt : SessionFixture {
  std::optional<bool> found;

  void interrupt(bool force = false) {
    found.reset();
    send(Interrupt{box, [this](bool answer) { found = answer; }, force});
  }
};

TEST_F(SessionInterrupt, FindsNothingBetweenCellsOrDuringAClose) {
  interrupt();
  EXPECT_EQ(found, false);
  run_cell();
  interrupt();
  EXPECT_EQ(found, false);
  EXPECT_EQ(host.last<SessionIdle>().orders, 3);
  send(EndHistory{});
  interrupt();
  EXPECT_EQ(found, false);
}

TEST_F(SessionInterrupt, LeavesACellAloneThatACloseIsAlreadyKilling) {
  store.put(with_orphan());
  store.foreign_locks = {key};
  send(EndHistory{});
  interrupt();
  EXPECT_EQ(found, false);
}

TEST_F(SessionInterrupt, OnlyAsksUnlessForcedAndACancelRepeatsTheSameRequest) {
  const CallId call = begin_cell();
  interrupt();
  EXPECT_EQ(found, true);
  cancel(call);
  interrupt(true);
  const auto requests = orders.all<InterruptCell>();
  ASSERT_EQ(requests.size(), 3);
  EXPECT_EQ(requests[0].grace, std::nullopt);
  EXPECT_EQ(requests[1].request, requests[0].request);
  EXPECT_NE(requests[2].request, requests[0].request);
  EXPECT_EQ(requests[2].grace, 0s);
  EXPECT_EQ(orders.count<InterruptFromAside>(), 0);
}

TEST_F(SessionInterrupt, CallsOffAWaitingCellAndReachesTheOneInItsWayOnlyByForce) {
  store.put(with_orphan());
  for (const bool force : {false, true}) {
    const CallId call = execute();
    const KernelId watcher = worker;
    interrupt(force);
    EXPECT_THAT(answers.at(call).error, HasSubstr("interrupted before it started"));
    EXPECT_FALSE(living.contains(watcher));
    EXPECT_EQ(orders.count<InterruptFromAside>(), force ? 1 : 0);
  }
}

TEST_F(SessionInterrupt, ReachesAnOrphanThatIsBeingWatched) {
  store.put(with_orphan());
  wait();
  interrupt();
  EXPECT_EQ(found, true);
  EXPECT_EQ(orders.count<InterruptCell>(), 1);
}

TEST_F(SessionInterrupt, ReachesAnotherHostsCellWithoutItsLock) {
  store.put(with_orphan());
  store.foreign_locks = {key};
  interrupt();
  EXPECT_EQ(orders.last<InterruptFromAside>().number.value, 3);
  end_job(InterruptDelivered{});
  EXPECT_EQ(found, true);
  interrupt();
  end_job(Unreached{});
  EXPECT_EQ(found, false);
  EXPECT_THAT(world.warnings, ElementsAre(HasSubstr("may not have arrived")));
  EXPECT_THAT(living, IsEmpty());
  interrupt();
  send(Leave{});
  EXPECT_TRUE(session->stopped());
}

} // namespace
} // namespace holdfast::fakes
