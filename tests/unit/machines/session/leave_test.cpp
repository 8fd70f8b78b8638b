#include "tests/unit/machines/session/session_fixture.hpp"

namespace holdfast::fakes {
namespace {

using SessionLeave = SessionFixture;

TEST_F(SessionLeave, LeavesARunningCellToTheNextHost) {
  begin_cell();
  execute();
  send(Leave{});
  EXPECT_EQ(host.count<SessionStopped>(), 1);
  EXPECT_TRUE(store.record().pending);
  EXPECT_GT(store.record().busy_until, world.wall_time());
  EXPECT_THAT(store.our_locks, IsEmpty());
  EXPECT_THAT(answers, IsEmpty());
  EXPECT_THAT(living, IsEmpty());
}

TEST_F(SessionLeave, DuringAStartDoesNotLeaveTheSessionLookingBusy) {
  execute();
  send(Leave{});
  EXPECT_TRUE(session->stopped());
  EXPECT_THAT(store.texts, IsEmpty());
}

TEST_F(SessionLeave, FinishesACloseFirst) {
  begin_cell();
  send(EndHistory{});
  send(Leave{});
  end_job(Aborted{}, Ran::yes);
  EXPECT_FALSE(session->stopped());
  end_job(Disposed{});
  EXPECT_EQ(host.count<SessionClosed>(), 1);
  EXPECT_TRUE(session->stopped());
}

} // namespace
} // namespace holdfast::fakes
