#include "tests/unit/machines/kernel/kernel_fixture.hpp"

namespace holdfast::fakes {
namespace {

using JobInTrouble = Kernel;

TEST_F(JobInTrouble, ABrokenLinkIsGivenUpAfterTheGraceAndOneLastAttempt) {
  send();
  drop({.message = "cut"});
  pass(30s + limits::last_attempt - 1ns);
  EXPECT_FALSE(ended());
  EXPECT_EQ(port.commands.size(), 3);
  pass(1ns);
  EXPECT_EQ(ending<Unreached>(Ran::unknown).failure.message, "cut");
}

TEST_F(JobInTrouble, SilenceBreaksALinkAndAGreetingRestoresIt) {
  send();
  pass(7s);
  EXPECT_TRUE(port.commands.at(0).distrusted);
  say({hello_running});
  pass_in_touch(77s);
  EXPECT_FALSE(ended());
  pass_in_touch(1s);
  EXPECT_TRUE(ended_with<Overdue>(Ran::yes));
}

TEST_F(JobInTrouble, ALinkOnWhichBytesArriveIsSlowAndNotLost) {
  send();
  drop();
  for (int second = 0; second < 85; ++second) {
    EXPECT_FALSE(ended());
    kernel->handle(BytesMoving{port.latest().id});
    pass(1s);
  }
  EXPECT_TRUE(ended_with<Overdue>(Ran::unknown));
}

TEST_F(JobInTrouble, AMachineThatIsGoneEndsTheJobAtOnceEvenOnASlowLink) {
  send();
  kernel->handle(BytesMoving{port.latest().id});
  drop({.outlook = Outlook::machine_gone});
  EXPECT_TRUE(ended_with<Unreached>(Ran::unknown));
}

TEST_F(JobInTrouble, TimeInTheBackendsQueueOrOnAStaleConnectionIsNotHeldAgainstIt) {
  kernel->handle(cell());
  pass(15s);
  kernel->handle(QueueMoved{port.latest().id});
  pass(15s);
  kernel->handle(BytesMoving{port.latest().id});
  pass(19s);
  kernel->handle(QueueMoved{{99}});
  kernel->handle(CommandEnded{.command = port.latest().id, .silent = true, .stale = true});
  EXPECT_FALSE(ended());
  pass(limits::last_attempt);
  EXPECT_TRUE(ended_with<Unreached>(Ran::no));
}

TEST_F(JobInTrouble, ALinkThatRestedWhileItsHostSleptIsTriedBeforeItGetsACell) {
  for (const Duration asleep : {Duration{1h}, Duration{}}) {
    use(plan_for(Wire::stream));
    send();
    say({started, finished(1)});
    world.slept += asleep;
    kernel->handle(cell());
    EXPECT_EQ(port.latest().count(Verb::cell), asleep == 0s ? 2 : 1);
  }
}

TEST_F(JobInTrouble, ALinkThatBreaksAfterBytesArrivedIsLostAndNotSlow) {
  send();
  pass_in_touch(84s);
  kernel->handle(BytesMoving{port.latest().id});
  drop({.message = "cut"});
  pass(limits::last_attempt);
  EXPECT_EQ(ending<Unreached>(Ran::unknown).failure.message, "cut");
}

TEST_F(JobInTrouble, TheHistoryShowsAnOutageOnceHoweverManyCommandsFail) {
  send();
  drop();
  drop();
  pass(1s);
  say({hello_running, started});
  EXPECT_THAT(world.history,
              ElementsAre("cell_sent", "link_broken", "link_restored", "cell_started"));
}

TEST_F(JobInTrouble, ALinkThatStaysSilentIsLostAndNoCommandOutlivesTheJob) {
  send();
  pass(7s + 30s + limits::last_attempt);
  EXPECT_THAT(ending<Unreached>(Ran::unknown).failure.message, HasSubstr("silent"));
  EXPECT_TRUE(std::ranges::all_of(port.commands, &FakeCommand::dropped));
}

TEST_F(JobInTrouble, AStallJustBeforeTheTimeToConnectEndsLeavesRoomForAFreshAttempt) {
  kernel->handle(cell());
  pass(12s);
  say({{Verb::pong}});
  pass(7s + limits::last_attempt - 1ns);
  EXPECT_FALSE(ended());
  pass(1ns);
  EXPECT_TRUE(ended_with<Unreached>(Ran::no));
}

TEST_F(JobInTrouble, ArrivingBytesKeepACommandFromCountingAsSilent) {
  send();
  pass(6s);
  kernel->handle(BytesMoving{port.latest().id});
  pass(6s);
  EXPECT_EQ(port.commands.size(), 1);
}

TEST_F(JobInTrouble, ACommandThatFailsMidCellIsReplaced) {
  send();
  say({started, failed});
  EXPECT_TRUE(port.commands.at(0).dropped);
  EXPECT_FALSE(ended());
}

} // namespace
} // namespace holdfast::fakes
