#include "tests/unit/machines/session/session_fixture.hpp"

namespace holdfast::fakes {
namespace {

struct LockWait : testing::Test {
  const Time start = Time{} + 1h;
  const WallTime date = WallTime{} + 1000h;
  OwnerLockWait wait{start, start};
};

TEST_F(LockWait, LastsForAHandoverAndWhateverTheTurnAdds) {
  EXPECT_FALSE(wait.overdue(start + limits::lock_handover - 1ns));
  EXPECT_TRUE(wait.overdue(start + limits::lock_handover));
  const OwnerLockWait after_slot(start, start + 3s, 5s);
  EXPECT_EQ(after_slot.slot_wait(), 3s);
  EXPECT_FALSE(after_slot.overdue(start + 8s + limits::lock_handover - 1ns));
  EXPECT_TRUE(after_slot.overdue(start + 8s + limits::lock_handover));
}

TEST_F(LockWait, PausesForAnEighthOfTheTimeWaitedWithinItsLimits) {
  EXPECT_FALSE(wait.retry_at());
  const std::vector<std::pair<Duration, Duration>> pauses{
      {0s, limits::shortest_lock_pause}, {80ms, 10ms}, {1min, limits::longest_lock_pause}};
  for (const auto& [waited, pause] : pauses) {
    wait.pause(start + waited);
    EXPECT_EQ(wait.retry_at(), start + waited + pause);
  }
}

TEST_F(LockWait, IsExtendedOneHandoverAtATimeUntilTheHoldersDeadlineHasPassed) {
  const Record holder{.busy_until = date + 30s, .last_used = date};
  wait.allow_for(holder, start + 10s, date + 10s);
  EXPECT_FALSE(wait.overdue(start + 10s + limits::lock_handover - 1ns));
  EXPECT_TRUE(wait.overdue(start + 10s + limits::lock_handover));
  wait.allow_for(holder, start + 30s + limits::lock_handover, date + 30s + limits::lock_handover);
  EXPECT_TRUE(wait.overdue(start + 30s + limits::lock_handover));
}

TEST_F(LockWait, CountsAfreshForAHolderThatHasBegunAnotherCell) {
  const WallTime jumped_back = date - 24h;
  wait.allow_for({.busy_until = date + 30s, .last_used = date}, start, jumped_back);
  wait.allow_for({.busy_until = date + 30s, .last_used = date}, start + 1min, jumped_back);
  EXPECT_TRUE(wait.overdue(start + 1min));
  wait.allow_for({.busy_until = date + 31s, .last_used = date + 1s}, start + 1min, jumped_back);
  EXPECT_FALSE(wait.overdue(start + 1min));
}

TEST_F(LockWait, GivesACloseItsWholeBudgetAndAHandover) {
  const Settings settings;
  const Time end = start + close_budget(settings) + limits::lock_handover;
  EXPECT_TRUE(wait.close_may_last(end - 1ns, settings));
  EXPECT_FALSE(wait.close_may_last(end, settings));
}

struct SessionLock : SessionFixture {
  void SetUp() override {
    store.put(with_orphan());
    store.foreign_locks = {key};
  }
  /// To the next second.
  Duration time_until_busy() {
    const CallId call = execute();
    Duration waited{};
    for (; !answers.contains(call) && waited < 1min; waited += 1s) {
      pass(1s);
    }
    EXPECT_EQ(answers.at(call).error_code, ErrorCode::busy);
    return waited;
  }
};

TEST_F(SessionLock, IsTakenSoonAfterItsHolderLetsGo) {
  execute();
  pass(10s);
  store.foreign_locks.clear();
  pass(limits::longest_lock_pause);
  EXPECT_EQ(orders.count<WatchCell>(), 1);
}

TEST_F(SessionLock, IsWaitedForUntilItsHoldersOwnDeadline) {
  EXPECT_EQ(time_until_busy(), 30s + limits::lock_handover + 1s);
}

TEST_F(SessionLock, IsNotWaitedForWithoutEndIfTheDateJumpsBack) {
  world.date_jump = -24h;
  EXPECT_EQ(time_until_busy(), 30s + 2 * limits::lock_handover + 1s);
}

TEST_F(SessionLock, IsWaitedForThroughACloseThatCouldNotWriteItsDeadline) {
  store.texts.clear();
  EXPECT_EQ(time_until_busy(), limits::lock_handover + 1s);
  store.foreign_locks.insert(key + "-c");
  EXPECT_GE(time_until_busy(), settings.connect_timeout + limits::orderly_end +
                                   limits::last_attempt + limits::lock_handover);
}

TEST_F(SessionLock, IsNotWaitedForOnceNobodyWantsTheResult) {
  const CallId call = wait(1s);
  pass(2s);
  EXPECT_EQ(answers.at(call).status, Status::running);
  EXPECT_EQ(session->next_wake(), std::nullopt);
}

} // namespace
} // namespace holdfast::fakes
