#include "tests/unit/machines/kernel/kernel_fixture.hpp"

namespace holdfast::fakes {
namespace {

using Disposing = Kernel;

TEST_F(Disposing, ADisposalTakesANewCommandAndSaysWhetherOutputWasLeft) {
  send();
  say({started, finished(1)});
  for (const bool unread : {false, true}) {
    kernel->handle(DisposeKernels{{first_kernel}, world.clock + 20s, unread});
    EXPECT_THAT(opening(), HasSubstr(unread ? R"("keep":true)" : R"("keep":false)"));
    say({{.verb = Verb::disposed, .index = unread}});
    EXPECT_EQ((outcome<DisposalEnded, Disposed>().unread), unread);
  }
}

TEST_F(Disposing, TheKernelsGetTimeToEndInGoodOrder) {
  kernel->handle(DisposeKernels{{first_kernel}, world.clock + 20s});
  pass(20s + limits::orderly_end - 1ns);
  EXPECT_FALSE(ended());
  pass(1ns);
  EXPECT_TRUE((reported<DisposalEnded, Unreached>()));
}

TEST_F(Disposing, AClosedPortIsWaitedForOnlyBriefly) {
  kernel->handle(DisposeKernels{{first_kernel}, world.clock + 20s});
  drop({.outlook = Outlook::lasting, .message = "closed"});
  pass(limits::farewell - 1ns);
  EXPECT_FALSE(ended());
  pass(1ns);
  EXPECT_EQ((outcome<DisposalEnded, Unreached>().failure.message), "closed");
}

TEST_F(Disposing, OnlyARemovalWaitsForAMachineThatIsPending) {
  kernel->handle(DisposeKernels{{first_kernel}, world.clock + 20s});
  drop({.code = ErrorCode::pending});
  EXPECT_EQ(reports(), 1);
  kernel->handle(DisposeKernels{.connect_by = world.clock + 20s, .remove_machine = true});
  drop({.code = ErrorCode::pending});
  EXPECT_EQ(reports(), 1);
}

TEST_F(Disposing, AnyOtherAnswerThanDisposedLeavesItGoing) {
  kernel->handle(DisposeKernels{{first_kernel}, world.clock + 20s});
  say({{Verb::pong}, gone()});
  EXPECT_FALSE(ended());
  EXPECT_EQ(port.commands.size(), 2);
}

} // namespace
} // namespace holdfast::fakes
