#include "actors/kernel/outage.hpp"
#include "tests/unit/machines/kernel/fake_kernel_port.hpp"

namespace holdfast::fakes {
namespace {

using Verdict = Outage::Verdict;
constexpr Time began = Time{} + 1h;
constexpr Outage::Terms terms{.connect_by = began + 20s,
                              .deadline = began + 100s,
                              .limit = began + 110s,
                              .grace = 30s,
                              .lasting_wait = 5s};

TEST(Outage, AWorkingLinkHasUntilItsDeadlineOnceEngagedAndOtherwiseItsTimeToConnect) {
  Outage outage(terms);
  EXPECT_EQ(outage.next_wake(false), terms.connect_by);
  EXPECT_EQ(outage.next_wake(true), terms.deadline);
  EXPECT_EQ(outage.judge(terms.deadline - 1ns, true), Verdict::carry_on);
  EXPECT_EQ(outage.judge(terms.deadline, true), Verdict::give_up);
}

TEST(Outage, WithNothingAtStakeTheOutlookDecidesHowLongToTry) {
  const std::map<Outlook, Duration> waits{{Outlook::passing, 20s},
                                          {Outlook::lasting, 6s},
                                          {Outlook::permanent, 1s},
                                          {Outlook::machine_gone, 1s}};
  for (const auto& [outlook, wait] : waits) {
    Outage outage(terms);
    outage.fail({.outlook = outlook}, began + 1s);
    EXPECT_EQ(outage.next_wake(false), began + wait);
  }
}

TEST(Outage, AFailedStartThatMayHaveBeenADropIsBelievedTheFourthTimeInARow) {
  Outage outage(terms);
  const auto fail_to_start = [&](int times) {
    for (; times > 0; --times) {
      outage.fail({ErrorCode::start_failed}, began);
    }
    return outage.failure().value().outlook;
  };
  EXPECT_EQ(fail_to_start(3), Outlook::passing);
  outage.fail({}, began);
  EXPECT_EQ(fail_to_start(3), Outlook::passing);
  outage.recover(began);
  EXPECT_EQ(fail_to_start(3), Outlook::passing);
  EXPECT_EQ(fail_to_start(1), Outlook::lasting);
}

TEST(Outage, TheGraceEndsWithOneLastAttempt) {
  Outage outage(terms);
  EXPECT_TRUE(outage.fail({}, began));
  EXPECT_FALSE(outage.fail({}, began + 10s));
  EXPECT_EQ(outage.next_wake(true), began + 30s);
  EXPECT_EQ(outage.judge(began + 30s - 1ns, true), Verdict::carry_on);
  EXPECT_EQ(outage.judge(began + 30s, true), Verdict::try_once_more);
  EXPECT_EQ(outage.judge(began + 31s, true), Verdict::carry_on);
  EXPECT_EQ(outage.next_wake(true), began + 30s + limits::last_attempt);
  outage.fail({}, began + 31s);
  EXPECT_EQ(outage.judge(began + 31s, true), Verdict::give_up);
}

TEST(Outage, EachOutageHasItsOwnGraceAndLastAttempt) {
  Outage outage(terms);
  EXPECT_EQ(outage.recover(began), std::nullopt);
  outage.fail({}, began);
  outage.judge(began + 30s, true);
  EXPECT_EQ(outage.recover(began + 31s), 31s);
  outage.fail({}, began + 40s);
  EXPECT_EQ(outage.judge(began + 70s, true), Verdict::try_once_more);
}

TEST(Outage, ArrivingBytesRestartTheGrace) {
  Outage outage(terms);
  outage.fail({}, began);
  outage.restart_grace(began + 25s);
  EXPECT_EQ(outage.next_wake(true), began + 55s);
}

TEST(Outage, WaitingInLinePutsOffTheEndUntilTheAttemptFails) {
  Outage outage(terms);
  outage.wait_in_line(began + 500s);
  EXPECT_EQ(outage.next_wake(false), terms.limit - limits::deadline_slack);
  outage.fail({}, began + 1s);
  EXPECT_EQ(outage.next_wake(false), terms.connect_by);
}

TEST(Outage, AStaleConnectionLeavesRoomForAFreshOneWithinTheCallsLimit) {
  Outage outage(terms);
  outage.allow_fresh_attempt(began + 99s);
  EXPECT_EQ(outage.next_wake(false), began + 101s);
  EXPECT_EQ(outage.next_wake(true), began + 101s);
  outage.allow_fresh_attempt(began + 109s);
  EXPECT_EQ(outage.next_wake(true), terms.limit);
}

TEST(Outage, NothingExtendsAWaitThatWasHurried) {
  Outage outage(terms);
  outage.wait_in_line(began + 50s);
  outage.hurry(began + 3s);
  outage.allow_fresh_attempt(began + 2s);
  EXPECT_EQ(outage.next_wake(false), began + 3s);
  EXPECT_EQ(outage.next_wake(true), began + 3s);
}

} // namespace
} // namespace holdfast::fakes
