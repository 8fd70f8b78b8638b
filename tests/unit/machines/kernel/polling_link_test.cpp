#include "tests/unit/machines/kernel/link_rig.hpp"

namespace holdfast::fakes {
namespace {

struct Polling : testing::Test, LinkRig {
  Polling() : LinkRig(Wire::files) {}
};

TEST_F(Polling, ACommandCarriesTheOutboxAndIsFollowedAtOnce) {
  add_cell();
  greet();
  EXPECT_EQ(port.latest().count(Verb::cell), 1);
  EXPECT_THAT(port.latest().text(Verb::open),
              HasSubstr(R"("follow":[1,0],"wait":1.5,"linger":1.5)"));
  EXPECT_EQ(port.latest().patience.full, stall + limits::poll_wait);
  hear(port.latest().pong());
  hear({Verb::end});
  needs.prompt = true;
  EXPECT_FALSE(end());
  EXPECT_EQ(port.commands.size(), 2);
  EXPECT_EQ(port.latest().count(Verb::cell), 0);
  EXPECT_THAT(port.latest().text(Verb::open), HasSubstr(R"("wait":1.5,"linger":0.2)"));
}

TEST_F(Polling, ALargeCellTakesSeveralCommandsThatDoNotWait) {
  outbox.add_document({Verb::cell, {1}}, std::string(limits::files_input_bytes, 'x'));
  work();
  EXPECT_LE(port.latest().input_bytes, limits::files_input_bytes);
  EXPECT_THAT(port.latest().text(Verb::open), HasSubstr(R"("wait":0,"linger":0)"));
}

TEST_F(Polling, AfterAFailureItGreetsBeforeItSendsAnythingNew) {
  add_cell();
  work();
  end({.failure = {.never_connected = true}});
  EXPECT_FALSE(outbox.exposed());
  EXPECT_EQ(port.latest().count(Verb::cell), 0);
  hear({Verb::hello});
  hear({Verb::end});
  EXPECT_EQ(pause_after_end(), 0ms);
  EXPECT_EQ(port.latest().count(Verb::cell), 1);
  EXPECT_EQ(pause_after_end(), 0ms);
  EXPECT_EQ(port.latest().count(Verb::cell), 1) << "it may have arrived, so it is repeated";
}

TEST_F(Polling, ACommandThatWasClosedUnansweredCountsAsAFailure) {
  work();
  link->close();
  add_cell();
  work();
  EXPECT_EQ(port.latest().count(Verb::cell), 0);
}

TEST_F(Polling, WhileAToolReplyIsDueItOnlyLooksInAtGrowingIntervals) {
  greet();
  needs.reply_due = true;
  for (const Duration pause : {250ms, 500ms, 1000ms, 1000ms}) {
    hear({Verb::end});
    EXPECT_EQ(pause_after_end(), pause);
  }
  EXPECT_THAT(port.latest().text(Verb::open), HasSubstr(R"("wait":0.02)"));
  hear({Verb::end});
  outbox.add({Verb::reply});
  EXPECT_EQ(pause_after_end(), 0ms);
}

TEST_F(Polling, ACommandThatHasAnsweredInFullButDoesNotExitIsReplaced) {
  greet();
  hear({Verb::end});
  pass(limits::poll_exit - 1ns);
  link->bytes_moved(world.clock);
  EXPECT_EQ(port.commands.size(), 1);
  pass(1ns);
  EXPECT_TRUE(port.commands.at(0).distrusted);
  EXPECT_EQ(port.commands.size(), 2);
  EXPECT_EQ(stalls, 0);
}

TEST_F(Polling, TheLastJobsCommandDoesNotHoldUpTheNextJob) {
  greet();
  rest_for(1s);
  work();
  EXPECT_EQ(port.commands.size(), 2);
}

TEST_F(Polling, SilenceAllowsForTheWaitOnTheFarSide) {
  greet();
  EXPECT_EQ(link->next_wake(), world.clock + stall + limits::poll_wait);
  needs.only_greeting = true;
  end();
  EXPECT_THAT(port.latest().text(Verb::open), HasSubstr(R"("wait":0,)"));
}

TEST_F(Polling, ClosingEndsThePauseForAToolReply) {
  greet();
  needs.reply_due = true;
  hear({Verb::end});
  end();
  EXPECT_EQ(port.commands.size(), 1);
  link->close();
  work();
  EXPECT_EQ(port.commands.size(), 2);
}

} // namespace
} // namespace holdfast::fakes
