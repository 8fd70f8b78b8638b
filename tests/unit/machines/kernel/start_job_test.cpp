#include "tests/unit/machines/kernel/kernel_fixture.hpp"

namespace holdfast::fakes {
namespace {

using Starting = Kernel;

TEST_F(Starting, AStartReportsTheNewKernelAndItsCommandCarriesTheFirstCell) {
  start();
  EXPECT_THAT(opening(), HasSubstr(R"("mode":"spawn")"));
  say({hello()});
  EXPECT_EQ((outcome<StartEnded, Hello>().address), first_kernel);
  kernel->handle(cell());
  say({started, out(1), finished(2)});
  EXPECT_EQ(ending<Finished>(Ran::yes).status, Finished::Status::success);
  EXPECT_THAT(events(), ElementsAre(started, out(1)));
  EXPECT_EQ(port.commands.size(), 1);
  EXPECT_FALSE(port.latest().dropped);
}

TEST_F(Starting, AStartThatFirstEndsOldKernelsGetsTimeForThat) {
  start({second_kernel});
  pass(20s + limits::orderly_end - 1ns);
  EXPECT_FALSE(ended());
  pass(1ns);
  EXPECT_THAT((outcome<StartEnded, Unreached>().failure.message),
              HasSubstr("did not answer in time"));
  EXPECT_TRUE(port.latest().dropped);
}

TEST_F(Starting, AKernelThatDiesAsItStartsIsReplacedOnce) {
  start();
  say({gone()});
  EXPECT_FALSE(ended());
  EXPECT_THAT(opening(), Not(HasSubstr("first-id")));
  say({gone()});
  EXPECT_EQ((outcome<StartEnded, Unreached>().failure.code), ErrorCode::start_failed);
}

TEST_F(Starting, AMachineThatCannotKeepAKernelRefusesAndOneThatFailsIsNotTriedAgain) {
  start();
  say({whole(Verb::cannot, R"({"reason":"no fork"})")});
  EXPECT_EQ((outcome<StartEnded, Refusal>().reason), "no fork");
  EXPECT_TRUE(port.latest().dropped);
  use(plan_for(Wire::files));
  kernel->handle(cell());
  say({failed});
  EXPECT_EQ(ending<Unreached>(Ran::no).failure.message, "no such directory");
}

TEST_F(Starting, LeavingDuringAStartKillsTheNewKernelIfThatIsQuick) {
  start();
  kernel->handle(Leave{});
  say({hello()});
  EXPECT_THAT(opening(), HasSubstr(R"("mode":"dispose")"));
  start();
  kernel->handle(Leave{});
  pass(limits::farewell);
  EXPECT_TRUE(kernel->stopped());
}

TEST_F(Starting, AFailedCommandIsRepeatedUnderTheSameIdSoThatOnlyOneKernelStarts) {
  start({second_kernel});
  drop();
  EXPECT_EQ(port.commands.size(), 2);
  EXPECT_EQ(opening(), port.commands.at(0).text(Verb::open));
  EXPECT_THAT(opening(), HasSubstr("first-id"));
  EXPECT_THAT(opening(), HasSubstr(second_kernel.directory));
}

TEST_F(Starting, LaterCommandsAttachToTheNewKernel) {
  start();
  say({hello()});
  kernel->handle(cell());
  drop();
  EXPECT_THAT(opening(), HasSubstr(R"("mode":"attach")"));
  EXPECT_THAT(opening(), HasSubstr(first_kernel.directory));
  say({hello(R"("fence":0,"started":0)", "two")});
  EXPECT_TRUE(noted("frame_rejected")) << "another incarnation is not that kernel";
}

TEST_F(Starting, OrdersThatAreMeantForACellChangeNothing) {
  start();
  kernel->handle(AbortJob{});
  kernel->handle(InterruptCell{9});
  kernel->handle(ToolAnswered{{1}, {true, "7"}});
  EXPECT_FALSE(ended() || port.latest().dropped);
  say({hello()});
  EXPECT_EQ(port.latest().count(Verb::interrupt) + port.latest().count(Verb::reply), 0);
}

TEST_F(Starting, ARefusalWhileLeavingLeavesNothingToKill) {
  start();
  kernel->handle(Leave{});
  say({whole(Verb::cannot, R"({"reason":"no fork"})")});
  EXPECT_TRUE(kernel->stopped());
  EXPECT_EQ(port.commands.size(), 1);
}

} // namespace
} // namespace holdfast::fakes
