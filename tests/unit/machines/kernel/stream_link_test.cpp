#include "tests/unit/machines/kernel/link_rig.hpp"

namespace holdfast::fakes {
namespace {

struct OnAStream : testing::Test, LinkRig {
  OnAStream() : LinkRig(Wire::stream) {}

  /// Rests on a link whose kernel answers each ping at once.
  void rest_in_touch(int pings) {
    for (; pings > 0 && !port.latest().dropped; --pings) {
      rest_for(limits::resting_ping);
      link->heard(port.latest().pong(), world.clock);
    }
  }
  /// Begins a job, and says whether its cell went out without waiting for anything.
  bool cell_goes_at_once() {
    const std::size_t before = port.latest().count(Verb::cell);
    add_cell();
    work();
    return port.latest().count(Verb::cell) > before;
  }
};

TEST_F(OnAStream, SendsNothingBeforeTheGreetingAndRepeatsOnlyWhatIsUnconfirmed) {
  add_cell();
  work();
  EXPECT_EQ(port.latest().count(Verb::cell), 0);
  hear({Verb::hello});
  EXPECT_EQ(port.latest().count(Verb::cell), 1);
  EXPECT_TRUE(end());
  link->ping_soon();
  greet();
  EXPECT_EQ(port.latest().count(Verb::cell), 1);
  hear(port.latest().pong());
  end();
  greet();
  EXPECT_EQ(port.commands.size(), 3);
  EXPECT_EQ(port.latest().count(Verb::cell), 0);
}

TEST_F(OnAStream, PingsThreeTimesAndThenDistrustsASilentConnection) {
  greet();
  pass(stall - 1ns);
  EXPECT_EQ(port.latest().count(Verb::ping), limits::heartbeats_per_stall);
  EXPECT_EQ(stalls, 0);
  pass(1ns);
  EXPECT_EQ(stalls, 1);
  EXPECT_TRUE(port.commands.at(0).distrusted);
  EXPECT_EQ(port.commands.size(), 2);
  EXPECT_EQ(link->next_wake(), std::nullopt) << "the backend times a command's first answer";
  EXPECT_EQ(pause_after_end(), limits::first_retry);
}

TEST_F(OnAStream, NamesTheSecretsThatOnlyTheFarSideHas) {
  KernelPlan plan = plan_for(Wire::stream);
  plan.far_secret_names = {"FAR_TOKEN"};
  opening = attach_opening(first_kernel, plan);
  work();
  EXPECT_THAT(port.latest().text(Verb::open), HasSubstr("FAR_TOKEN"));
}

TEST_F(OnAStream, MovingBytesAreNoSilence) {
  greet();
  pass(6s);
  link->bytes_moved(world.clock);
  pass(6s);
  EXPECT_EQ(stalls, 0);
}

TEST_F(OnAStream, RetriesSlowDownUntilTheKernelShowsThatItWorks) {
  work();
  for (const Verb proof : {Verb::pong, Verb::finished}) {
    for (const Duration pause : {0ms, 20ms, 40ms, 80ms, 160ms, 320ms, 500ms, 500ms}) {
      EXPECT_EQ(pause_after_end(), pause);
    }
    hear({proof});
  }
  EXPECT_EQ(pause_after_end(), 0ms);
}

TEST_F(OnAStream, ARejectedCommandIsFollowedAfterAPauseAndAClosedOneAtOnce) {
  greet();
  end();
  link->reject(world.clock);
  EXPECT_TRUE(port.latest().dropped);
  EXPECT_EQ(link->next_wake(), world.clock + limits::first_retry);
  link->close();
  work();
  EXPECT_EQ(port.commands.size(), 3);
}

TEST_F(OnAStream, ClosingDistrustsOnlyACommandThatNeverAnswered) {
  greet();
  link->close();
  work();
  link->close();
  EXPECT_TRUE(port.commands.at(0).dropped);
  EXPECT_FALSE(port.commands.at(0).distrusted);
  EXPECT_TRUE(port.commands.at(1).distrusted);
}

TEST_F(OnAStream, AStreamThatAnswersItsRestingPingsStaysOpenAndGetsACellAtOnce) {
  greet();
  rest_for(3s);
  EXPECT_TRUE(cell_goes_at_once());
  hear({Verb::finished});
  rest_in_touch(120);
  EXPECT_THAT(port.latest().frames(Verb::ping),
              testing::AllOf(testing::SizeIs(120), testing::Each(Frame{.offset = 1})));
  EXPECT_TRUE(cell_goes_at_once());
  EXPECT_EQ(port.commands.size(), 1);
}

TEST_F(OnAStream, APingThatIsStillOnItsWayHoldsNoCellBack) {
  greet();
  rest_for(limits::resting_ping + limits::trusted_quiet);
  EXPECT_EQ(port.latest().count(Verb::ping), 1);
  EXPECT_TRUE(cell_goes_at_once());
}

TEST_F(OnAStream, AStreamWhosePingIsOverdueMustAnswerBeforeItGetsACell) {
  greet();
  rest_for(limits::resting_ping + limits::trusted_quiet + 1ns);
  EXPECT_FALSE(cell_goes_at_once());
  EXPECT_EQ(stalls, 0) << "the stall counts from the start of the job";
  rest_for(1ms);
  EXPECT_FALSE(cell_goes_at_once()) << "a job that ends unanswered settles nothing";
  hear(port.latest().pong());
  EXPECT_EQ(port.latest().count(Verb::cell), 2);
}

TEST_F(OnAStream, SuspicionHoldsBackOnlyTheNextJobAndEndsWithAnyAnswer) {
  greet();
  link->suspect();
  EXPECT_TRUE(cell_goes_at_once());
  rest_for(1ms);
  EXPECT_FALSE(cell_goes_at_once());
  hear(port.latest().pong());
  link->suspect();
  rest_in_touch(1);
  EXPECT_TRUE(cell_goes_at_once());
}

TEST_F(OnAStream, AStreamWhoseHostSleptMustAnswerAPingBeforeItGetsACell) {
  greet();
  rest_for(1ms);
  needs.slept = true;
  add_cell();
  work();
  EXPECT_EQ(port.latest().count(Verb::cell), 0);
  EXPECT_EQ(port.latest().count(Verb::ping), 1);
}

TEST_F(OnAStream, ARestingLinkIsLetGoAMinuteAfterAPingThatGotNoAnswer) {
  greet();
  rest_for(limits::resting_ping + limits::idle_link - 1ns);
  EXPECT_FALSE(port.latest().dropped);
  rest_for(1ns);
  EXPECT_TRUE(port.latest().dropped);
  EXPECT_EQ(port.latest().count(Verb::ping), 1);
  EXPECT_EQ(link->next_wake(), std::nullopt);
}

TEST_F(OnAStream, ALinkThatMayCostMoneyIsLetGoAMinuteAfterItsLastJob) {
  for (const char* address : {"modal://sb-1", "cmd:enter box"}) {
    KernelPlan plan = plan_for(Wire::stream);
    plan.target.backend = parse_backend(address);
    link = make_link(port, outbox, plan);
    greet();
    rest_in_touch(3);
    rest_for(limits::idle_link - 3 * limits::resting_ping - 1ns);
    EXPECT_FALSE(port.latest().dropped) << address;
    rest_for(1ns);
    EXPECT_TRUE(port.latest().dropped) << address;
  }
}

TEST_F(OnAStream, AnyOtherLinkIsLetGoADayAfterItsLastJob) {
  greet();
  // Finding each ping's number would read all that the command was ever sent.
  for (auto pings = limits::longest_rest / limits::resting_ping; pings > 0; --pings) {
    rest_for(limits::resting_ping);
    link->heard({Verb::pong}, world.clock);
  }
  EXPECT_FALSE(port.latest().dropped);
  rest_in_touch(static_cast<int>(limits::idle_link / limits::resting_ping));
  EXPECT_TRUE(port.latest().dropped);
}

TEST_F(OnAStream, ARestingLinkThatEndsIsNotTakenBackFromAnotherHost) {
  greet();
  rest_for(1s);
  link->ended({}, world.clock);
  rest_for(1h);
  EXPECT_EQ(port.commands.size(), 1);
  EXPECT_EQ(link->next_wake(), std::nullopt);
}

TEST_F(OnAStream, PatienceGrowsWithASlowBackendAndIsShortOnceACellIsAtStake) {
  work();
  EXPECT_EQ(port.latest().patience.brief, stall);
  EXPECT_EQ(port.latest().patience.full, 20s);
  end({.silent = true});
  EXPECT_EQ(port.latest().patience.brief, 2 * stall);
  pass(5s);
  hear({Verb::hello});
  needs.engaged = true;
  pause_after_end();
  EXPECT_EQ(port.latest().patience.full, 10s);
  link->close();
  work();
  EXPECT_EQ(port.latest().patience.full, stall);
}

TEST_F(OnAStream, ADeadKernelsLogIsNotPingedButMayStall) {
  add_cell();
  work();
  hear({Verb::secrets});
  pass(stall);
  EXPECT_EQ(port.commands.at(0).count(Verb::ping) + port.commands.at(0).count(Verb::cell), 0);
  EXPECT_EQ(stalls, 1);
}

TEST_F(OnAStream, TheHeartbeatCountsFromTheGreetingOrFromTheStartOfAJob) {
  work();
  pass(1min);
  hear({Verb::hello});
  rest_for(limits::trusted_quiet);
  work();
  EXPECT_EQ(port.latest().count(Verb::ping), 0);
  EXPECT_EQ(link->next_wake(), world.clock + stall / (limits::heartbeats_per_stall + 1));
}

TEST_F(OnAStream, ADoubtedStreamIsGivenUpWhileThereIsStillTimeToConnect) {
  KernelPlan plan = plan_for(Wire::stream);
  plan.connect_timeout = 1s;
  link = make_link(port, outbox, plan);
  greet();
  rest_for(30s);
  work();
  pass(plan.connect_timeout - 1ns);
  EXPECT_EQ(stalls, 1);
}

} // namespace
} // namespace holdfast::fakes
