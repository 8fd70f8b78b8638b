#include "tests/unit/machines/kernel/kernel_fixture.hpp"

namespace holdfast::fakes {
namespace {

using FollowingACell = Kernel;

TEST_F(FollowingACell, AfterADropItAsksForTheNextEventAndPassesEachOnOnce) {
  send();
  say({started, out(1)});
  drop();
  EXPECT_THAT(opening(), HasSubstr(R"("follow":[5,2])"));
  say({hello_running, out(1), whole(Verb::out, "other", own - 1, 2), out(2), finished(3)});
  EXPECT_THAT(events(), ElementsAre(started, out(1), out(2)));
  EXPECT_EQ(port.session.count<KernelAnswered>(), 1);
  EXPECT_TRUE(ended_with<Finished>(Ran::yes));
}

TEST_F(FollowingACell, AnUnreadableReportStillEndsTheCell) {
  send();
  say({started, whole(Verb::finished, "{", own, 1)});
  EXPECT_THAT(ending<Finished>(Ran::yes).error, HasSubstr("could not be read"));
}

TEST_F(FollowingACell, ACellThatTookItsKernelWithItClosesTheLink) {
  send();
  say({started, finished(1, "died")});
  EXPECT_TRUE(ending<Finished>(Ran::yes).death);
  EXPECT_TRUE(port.latest().dropped);
}

TEST_F(FollowingACell, ADeadKernelsLatestCellSettlesWhetherThisOneRan) {
  const std::map<std::string, Ran> verdicts{{R"(,"started":4)", Ran::no},
                                            {R"(,"started":5)", Ran::yes},
                                            {R"(,"started":6)", Ran::unknown},
                                            {"", Ran::unknown}};
  for (const auto& [latest, ran] : verdicts) {
    use(plan_for(Wire::stream));
    send();
    drop();
    say({remains(""), gone(R"("cause":"oom")" + latest)});
    EXPECT_EQ(ending<Gone>(ran).death.cause, Cause::oom) << latest;
    EXPECT_TRUE(port.latest().dropped);
  }
}

TEST_F(FollowingACell, OnlyOnFilesMayATransportHaveDeliveredACellBehindTheHostsBack) {
  for (const Wire wire : {Wire::stream, Wire::files}) {
    use(plan_for(wire));
    kernel->handle(cell());
    say({remains("token"), gone(R"("cause":"oom","started":5)")});
    EXPECT_TRUE(ended_with<Gone>(wire == Wire::files ? Ran::yes : Ran::no));
  }
}

TEST_F(FollowingACell, ADeathWhoseReplyHasLostItsStartDoesNotProveThatTheCellRan) {
  use(plan_for(Wire::files));
  kernel->handle(cell());
  say({gone(R"("cause":"oom","started":5)")});
  EXPECT_TRUE(ended_with<Gone>(Ran::unknown));
}

TEST_F(FollowingACell, ACommandThatFindsTheKernelDeadHandedNothingOver) {
  use(plan_for(Wire::files));
  kernel->handle(cell());
  say({gone()});
  EXPECT_TRUE(ended_with<Gone>(Ran::no));
}

TEST_F(FollowingACell, OnFilesACallerThatLooksAtOutputGetsItSooner) {
  use(plan_for(Wire::files));
  RunCell order = cell();
  order.prompt = true;
  kernel->handle(order);
  EXPECT_THAT(opening(), HasSubstr(R"("linger":0.2)"));
  use(plan_for(Wire::files));
  watch();
  say({hello_running, {Verb::end}});
  drop();
  EXPECT_THAT(opening(), HasSubstr(R"("linger":0.2)"));
}

TEST_F(FollowingACell, AnAbortLetsGoOfTheCellAndSaysWhatIsKnownOfIt) {
  kernel->handle(cell());
  kernel->handle(AbortJob{});
  EXPECT_TRUE(ended_with<Aborted>(Ran::no));
  send();
  say({started});
  kernel->handle(AbortJob{});
  EXPECT_TRUE(ended_with<Aborted>(Ran::yes));
  EXPECT_TRUE(port.latest().dropped);
}

TEST_F(FollowingACell, ALaterGreetingCannotTakeBackThatTheCellStarted) {
  send();
  drop();
  say({hello_running, hello()});
  kernel->handle(AbortJob{});
  EXPECT_TRUE(ended_with<Aborted>(Ran::yes));
}

TEST_F(FollowingACell, ARefusalOfACellThatHasStartedIsNotBelieved) {
  send();
  say({started});
  kernel->handle(InterruptCell{9});
  say({refused});
  EXPECT_FALSE(ended());
  EXPECT_TRUE(port.commands.at(0).dropped);
}

TEST_F(FollowingACell, AnEventEndsAnOutageAsAGreetingWould) {
  send();
  say({started});
  drop();
  say({out(1)});
  pass_in_touch(85s);
  EXPECT_TRUE(ended_with<Overdue>(Ran::yes));
}

TEST_F(FollowingACell, AtTheDeadlineOnlyABackendThatWasNeverHeardFromIsUnreached) {
  for (const bool bytes_arrive : {false, true}) {
    use(plan_for(Wire::files));
    kernel->handle(cell());
    pass(84s);
    kernel->handle(bytes_arrive ? ToKernel{BytesMoving{port.latest().id}} : Tick{});
    pass(1min);
    EXPECT_EQ(ended_with<Overdue>(Ran::unknown), bytes_arrive);
    EXPECT_EQ(ended_with<Unreached>(Ran::unknown), !bytes_arrive);
  }
}

TEST_F(FollowingACell, AKernelThatGreetedAnEarlierJobOnThisCommandCountsAsReached) {
  send();
  say({started, finished(1)});
  port.session = {};
  kernel->handle(cell());
  pass_in_touch(85s);
  EXPECT_TRUE(ended_with<Overdue>(Ran::unknown));
}

} // namespace
} // namespace holdfast::fakes
