#include "tests/unit/machines/kernel/kernel_fixture.hpp"

namespace holdfast::fakes {
namespace {

TEST_F(Kernel, AFrameThatMakesNoSenseCostsTheCommandAndNotTheCell) {
  for (const Frame& nonsense :
       {out(2), hello(R"("fence":0,"started":0)", "two"), whole(Verb::hello, "{"),
        whole(Verb::gone, "{"), whole(Verb::secrets, "{"), whole(Verb::failed, "{"),
        whole(Verb::cannot, R"({"reason":""})"), refused}) {
    SCOPED_TRACE(std::string(name_of(nonsense.verb)) + nonsense.payload);
    use(plan_for(Wire::stream));
    send();
    say({started, nonsense, out(1)});
    EXPECT_THAT(events(), ElementsAre(started));
    EXPECT_TRUE(port.commands.at(0).dropped);
    EXPECT_EQ(port.commands.size(), 2);
    EXPECT_FALSE(ended());
    pass(40s);
    EXPECT_THAT(ending<Unreached>(Ran::yes).failure.message, HasSubstr("made no sense"));
  }
}

TEST_F(Kernel, AToolCallThatCameAheadOfSuchAFrameIsStillServed) {
  send({{"echo"}});
  say({started, tool_call(1), out(9)});
  EXPECT_EQ(port.poller.count<CallDocument>(), 1);
}

TEST_F(Kernel, FramesThatDoNotConcernTheJobAreIgnored) {
  send();
  say({{Verb::unsupported}, {Verb::refused, {own - 1}}, {Verb::disposed}, started, finished(1)});
  say({hello(), remains(""), refused, out(2)});
  EXPECT_EQ(reports(), 1);
  EXPECT_EQ(port.session.count<RemainsFound>(), 0);
  EXPECT_FALSE(port.commands.at(0).dropped);
}

TEST_F(Kernel, AnUnknownVerbIsAnsweredOnceAndCountedIfItIsAnEvent) {
  send();
  say({started, whole(Verb::unknown, "new", own, 1), whole(Verb::unknown, "new"), out(2)});
  EXPECT_EQ(port.latest().text(Verb::unsupported), "new");
  EXPECT_THAT(events(), ElementsAre(started, out(2)));
  for (int verb = 0; verb < 99; ++verb) {
    say({whole(Verb::unknown, std::to_string(verb))});
  }
  EXPECT_EQ(port.latest().count(Verb::unsupported), 16);
}

TEST_F(Kernel, ADeathBetweenJobsIsReported) {
  send();
  say({started, finished(1), gone()});
  EXPECT_EQ(port.session.last<KernelDied>().death.cause, Cause::oom);
  EXPECT_TRUE(port.latest().dropped);
}

TEST_F(Kernel, NonsenseBetweenJobsCostsTheCommand) {
  for (const Frame& nonsense : {failed, whole(Verb::cannot, R"({"reason":""})")}) {
    use(plan_for(Wire::stream));
    send();
    say({started, finished(1), nonsense});
    EXPECT_TRUE(port.latest().dropped);
    EXPECT_EQ(port.session.count<KernelDied>(), 0);
  }
}

TEST_F(Kernel, ACommandThatWasReplacedIsNoLongerListenedTo) {
  send();
  drop();
  kernel->handle(FramesArrived{{1}, {started, finished(1)}});
  kernel->handle(CommandEnded{{1}, {.outlook = Outlook::machine_gone}});
  EXPECT_FALSE(ended());
  EXPECT_EQ(port.commands.size(), 2);
}

TEST_F(Kernel, RestsOnlyBetweenJobsAndThenLetsGoOfASilentLink) {
  send();
  EXPECT_FALSE(kernel->resting());
  say({started, finished(1)});
  EXPECT_TRUE(kernel->resting());
  pass(limits::resting_ping + limits::idle_link);
  EXPECT_TRUE(port.latest().dropped);
  EXPECT_EQ(kernel->next_wake(), std::nullopt);
}

TEST_F(Kernel, ACellForASuspectedLinkThatStaysSilentNeverRan) {
  send();
  say({started, finished(1)});
  kernel->handle(CommandSuspected{port.latest().id});
  port.session.messages.clear();
  kernel->handle(cell());
  pass(30s);
  EXPECT_TRUE(ended_with<Unreached>(Ran::no));
}

TEST_F(Kernel, ASleepOfTheHostCountsAgainstALinkOnlyUntilItsNextAnswer) {
  for (const bool answered : {false, true}) {
    use(plan_for(Wire::stream));
    send();
    say({started, finished(1)});
    world.slept += 1h;
    if (answered) {
      pass(limits::resting_ping);
      say({port.latest().pong()});
    }
    kernel->handle(cell());
    EXPECT_EQ(port.latest().count(Verb::cell), answered ? 2 : 1);
  }
}

TEST_F(Kernel, WhatAJobLeftUnconfirmedIsNotSentForTheNextOne) {
  send();
  say({started, finished(1)});
  drop();
  send();
  EXPECT_EQ(port.latest().count(Verb::cell), 1);
}

TEST_F(Kernel, SaysWhatItIsWaitingFor) {
  EXPECT_EQ(kernel->waiting_for(), "kernel of a: a job");
  send({{"echo"}});
  say({started, tool_call(1)});
  EXPECT_EQ(kernel->waiting_for(), "kernel of a: the end of cell id");
  drop({.message = "cut"});
  EXPECT_THAT(kernel->waiting_for(), HasSubstr("with the link down (cut)"));
  kernel->handle(AbortJob{});
  EXPECT_EQ(kernel->waiting_for(), "kernel of a: its poller to end");
}

TEST_F(Kernel, AttachesToTheKernelOfItsPlanAndLetsGoOfItWhenItLeaves) {
  send();
  EXPECT_THAT(opening(), HasSubstr(first_kernel.directory));
  say({started, finished(1)});
  kernel->handle(Leave{});
  EXPECT_TRUE(kernel->stopped() && port.latest().dropped);
}

} // namespace
} // namespace holdfast::fakes
