#include "tests/unit/machines/kernel/kernel_fixture.hpp"

namespace holdfast::fakes {
namespace {

using Running = Kernel;

TEST_F(Running, KeepsNothingOfARequestOnceItsCellHasEnded) {
  RunCell order = cell();
  const std::weak_ptr request = order.authority.request;
  kernel->handle(std::move(order));
  say({hello()});
  say({started, finished(1)});
  EXPECT_TRUE(request.expired());
}

TEST_F(Running, AKernelThatIsAheadOfTheRecordIsNotSentTheCell) {
  kernel->handle(cell());
  say({hello(R"("fence":5,"started":5,"token":"another")")});
  EXPECT_EQ(ending<Superseded>(Ran::no).running, std::nullopt);
  EXPECT_TRUE(port.latest().dropped);
  kernel->handle(cell());
  say({hello(R"("fence":3,"started":3,"remaining":1)")});
  EXPECT_EQ(ending<Superseded>(Ran::no).running, CellNumber{3});
  EXPECT_EQ(port.latest().count(Verb::cell), 0);
}

TEST_F(Running, ACellThatWasSentAndThenOvertakenMayHaveRun) {
  send();
  drop();
  say({hello(R"("fence":6,"started":6)")});
  EXPECT_TRUE(ended_with<Superseded>(Ran::unknown));
}

TEST_F(Running, EventsWithoutAGreetingCountOnlyOnceAGreetingHasShownWhoseCellItIs) {
  use(plan_for(Wire::files));
  send();
  drop();
  say({started});
  EXPECT_THAT(events(), IsEmpty());
  pass(1s);
  EXPECT_THAT(opening(), HasSubstr(R"("follow":null)"));
  say({hello_running});
  drop();
  pass(1s);
  say({started});
  EXPECT_THAT(events(), ElementsAre(started));
}

TEST_F(Running, ADeadKernelsLogIsTakenOnlyWithItsSecretsAndOnlyIfItIsThisCells) {
  for (const std::string token : {"token", "another", ""}) {
    use(plan_for(Wire::files));
    kernel->handle(cell());
    say({started});
    EXPECT_THAT(events(), IsEmpty());
    say({gone()});
    pass(1s);
    say({remains(token), started, tool_call(1), gone(R"("cause":"oom","started":5)")});
    EXPECT_EQ(events().size(), token == "another" ? 0 : 1);
    EXPECT_TRUE(ended_with<Gone>(token == "another" ? Ran::no : Ran::yes));
    EXPECT_THAT(port.session.last<RemainsFound>().remains.secrets, ElementsAre("hunter2"));
    EXPECT_EQ(port.pollers, 0);
  }
}

TEST_F(Running, ToolCallsGoThroughOnePollerAndTheResultWaitsForItsEnd) {
  for (const std::size_t cells : {1, 2}) {
    port.session = {};
    kernel->handle(cell({{"echo"}}));
    say({hello()});
    say({started, tool_call(1), tool_call(2)});
    kernel->handle(ToolDispatched{});
    kernel->handle(ToolAnswered{{1}, {true, "7"}});
    EXPECT_EQ(port.pollers, cells);
    EXPECT_EQ(port.session.last<ToolsCounted>().dispatched, 1);
    EXPECT_EQ(port.latest().frames(Verb::reply).back(), whole(Verb::reply, "+7", own, 1));
    say({finished(3)});
    EXPECT_EQ(port.poller.count<Disarm>(), cells);
    EXPECT_FALSE(ended());
    kernel->handle(PollerEnded{});
    EXPECT_TRUE(ended_with<Finished>(Ran::yes));
  }
}

TEST_F(Running, NoCallIsServedOnceItsCellHasEndedOrIsPastItsTimeout) {
  send({{"echo"}});
  say({started});
  world.slept += 60s;
  say({tool_call(1)});
  say({finished(2)});
  send({{"echo"}});
  drop();
  say({hello_ended, started, tool_call(1)});
  say({finished(2)});
  send({{"echo"}});
  say({started});
  EXPECT_EQ(port.pollers, 0);
}

TEST_F(Running, OnFilesAToolReplyLeavesAtOnceAndPollingGoesOn) {
  use(plan_for(Wire::files));
  send({{"echo"}});
  say({port.latest().pong(), started, tool_call(1), {Verb::end}});
  drop();
  EXPECT_EQ(port.commands.size(), 1);
  kernel->handle(ToolAnswered{{1}, {true, "7"}});
  EXPECT_EQ(port.latest().text(Verb::reply), "+7");
  EXPECT_THAT(opening(), HasSubstr(R"("wait":1.5,"linger":1.5)"));
}

TEST_F(Running, AnInterruptWithdrawsACellThatHasNotLeftAndFollowsOneThatHas) {
  kernel->handle(cell());
  kernel->handle(InterruptCell{9});
  EXPECT_TRUE(ended_with<Withdrawn>(Ran::no));
  EXPECT_TRUE(port.latest().dropped);
  port.session = {};
  kernel->handle(InterruptCell{9});
  send();
  kernel->handle(InterruptCell{9});
  EXPECT_EQ(port.latest().frames(Verb::interrupt).at(0).index, 9);
  drop();
  say({hello(R"("fence":5,"started":4)")});
  EXPECT_FALSE(ended());
  say({refused});
  EXPECT_TRUE(ended_with<Withdrawn>(Ran::no));
}

TEST_F(Running, LeavingLetsGoOfACellAtOnceUnlessItsToolCallsWouldWait) {
  send();
  kernel->handle(Leave{});
  EXPECT_TRUE(kernel->stopped() && port.latest().dropped);
  EXPECT_TRUE(ended_with<Aborted>(Ran::unknown));

  use(plan_for(Wire::stream));
  send({{"echo"}});
  kernel->handle(Leave{});
  kernel->handle(Leave{});
  EXPECT_EQ(port.latest().count(Verb::orphan), 1);
  EXPECT_FALSE(kernel->stopped());
  say({started, tool_call(1), port.latest().pong()});
  EXPECT_EQ(port.session.count<KernelStopped>(), 1);
  EXPECT_EQ(port.pollers, 0);
}

TEST_F(Running, ThePacksGoAheadOfTheCell) {
  RunCell order = cell();
  order.packs = {0};
  kernel->handle(order);
  say({hello()});
  const std::vector<Frame> sent = frames_in(port.latest().bytes);
  EXPECT_LT(std::ranges::find(sent, Verb::pack, &Frame::verb),
            std::ranges::find(sent, Verb::cell, &Frame::verb));
}

TEST_F(Running, EventsThatComeBeforeTheCellHasLeftAreThoseOfAnotherCell) {
  kernel->handle(cell());
  say({hello(), started, finished(1)});
  EXPECT_THAT(events(), IsEmpty());
  EXPECT_FALSE(ended());
}

TEST_F(Running, LeavingWaitsForAnInterruptToArriveUnlessTheLinkFails) {
  send();
  kernel->handle(InterruptCell{9});
  kernel->handle(Leave{});
  EXPECT_FALSE(kernel->stopped());
  drop();
  EXPECT_TRUE(kernel->stopped());
  EXPECT_TRUE(ended_with<Aborted>(Ran::unknown));
}

TEST_F(Running, LeavingWaitsForNothingOnAClientBackend) {
  KernelPlan plan = plan_for(Wire::files);
  plan.target.backend.kind = BackendKind::client;
  use(plan);
  send({{"echo"}});
  kernel->handle(Leave{});
  EXPECT_TRUE(kernel->stopped());
}

TEST_F(Running, AnotherCellUnderItsNumberShowsThatThisOneNeverRan) {
  send();
  kernel->handle(InterruptCell{9});
  drop();
  say({hello(R"("fence":5,"started":5,"token":"another")")});
  EXPECT_TRUE(ended_with<Superseded>(Ran::no));
}

TEST_F(Running, LeavingWaitsOnlyBrieflyForAKernelThatDoesNotConfirm) {
  send({{"echo"}});
  kernel->handle(Leave{});
  pass(limits::farewell);
  EXPECT_TRUE(kernel->stopped());
}

} // namespace
} // namespace holdfast::fakes
