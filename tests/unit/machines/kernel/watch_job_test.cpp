#include "tests/unit/machines/kernel/kernel_fixture.hpp"

namespace holdfast::fakes {
namespace {

using Watching = Kernel;

TEST_F(Watching, AnOrphanIsWatchedUntilItsOwnDeadlineAndGetsNoTools) {
  watch();
  say({hello_running, started, tool_call(1)});
  EXPECT_EQ(port.latest().count(Verb::orphan), 1);
  pass_in_touch(90s);
  EXPECT_FALSE(ended());
  pass_in_touch(limits::deadline_slack);
  EXPECT_TRUE(ended_with<Overdue>(Ran::yes));
  EXPECT_EQ(port.pollers, 0);
}

TEST_F(Watching, AnOrphanThatNeverArrivedIsFencedOut) {
  watch();
  say({hello(), refused});
  EXPECT_TRUE(ended_with<Withdrawn>(Ran::no));
}

TEST_F(Watching, AnOrphanIsNotBlamedForADeathInALaterCell) {
  watch();
  say({gone(R"("cause":"oom","started":6)")});
  EXPECT_EQ(ending<Superseded>(Ran::no).fence.value, 6);
}

TEST_F(Watching, AKernelThatHasRunLaterCellsSaysSo) {
  watch();
  say({hello(R"("fence":7,"started":6,"remaining":1)")});
  EXPECT_EQ(ending<Superseded>(Ran::no).fence.value, 7);
  EXPECT_EQ(ending<Superseded>(Ran::no).running, CellNumber{6});
  EXPECT_EQ(port.session.count<KernelAnswered>(), 0);
}

TEST_F(Watching, ANewCommandAsksForTheLogFromItsStart) {
  send();
  say({started, finished(1)});
  watch();
  EXPECT_TRUE(port.commands.at(0).dropped);
  EXPECT_THAT(opening(), HasSubstr(R"("follow":[5,0])"));
}

TEST_F(Watching, OnlyNewEventsPutOffTheDeadline) {
  for (const bool fresh : {true, false}) {
    use(plan_for(Wire::stream));
    kernel->handle(WatchCell{{own}, "id", world.clock + 20s, world.clock + 85s});
    say({hello_ended, started});
    pass_in_touch(15s);
    say({fresh ? out(1) : started});
    pass_in_touch(5s);
    EXPECT_EQ(ended(), !fresh);
  }
}

TEST_F(Watching, ADeadKernelsLatestCellSettlesWhetherTheOrphanRan) {
  for (const auto& [latest, ran] : std::map<std::string, Ran>{{"4", Ran::no}, {"5", Ran::yes}}) {
    watch();
    say({gone(R"("cause":"oom","started":)" + latest)});
    EXPECT_TRUE(ended_with<Gone>(ran));
    EXPECT_TRUE(port.latest().dropped);
  }
}

TEST_F(Watching, AnInterruptIsPassedOnAndLeavingLetsGoAtOnce) {
  watch();
  say({hello_running});
  kernel->handle(InterruptCell{9});
  EXPECT_EQ(port.latest().count(Verb::interrupt), 1);
  kernel->handle(Leave{});
  EXPECT_TRUE(kernel->stopped());
  EXPECT_TRUE(ended_with<Aborted>(Ran::yes));
}

} // namespace
} // namespace holdfast::fakes
