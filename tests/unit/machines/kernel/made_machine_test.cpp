#include "tests/unit/machines/kernel/kernel_fixture.hpp"

namespace holdfast::fakes {
namespace {

using OnAMadeMachine = Kernel;

TEST_F(OnAMadeMachine, AMachineThatHasGoneIsTheKernelsDeathWithItsCause) {
  KernelPlan plan = plan_for(Wire::stream);
  plan.target.backend = {BackendKind::slurm, "slurm://"};
  use(std::move(plan));
  kernel->handle(cell());
  drop({.outlook = Outlook::machine_gone, .never_connected = true, .cause = Cause::time_limit});
  EXPECT_EQ(ending<Gone>(Ran::no).death.cause, Cause::time_limit);
}

TEST_F(OnAMadeMachine, AMachineThatHoldfastCannotMakeAgainIsOnlyOutOfReach) {
  kernel->handle(cell());
  drop({.outlook = Outlook::machine_gone, .never_connected = true});
  EXPECT_TRUE(ended_with<Unreached>(Ran::no));
}

TEST_F(OnAMadeMachine, AStartThatRunsOutOfTimeInMidAttemptStillGivesTheQueuesReason) {
  start();
  drop({.code = ErrorCode::pending, .never_connected = true, .message = "Resources"});
  pass(1s);
  drop({.code = ErrorCode::pending, .never_connected = true, .message = "Priority"});
  pass(19s);
  const auto unreached = outcome<StartEnded, Unreached>();
  EXPECT_EQ(unreached.failure.code, ErrorCode::pending);
  EXPECT_EQ(unreached.failure.message, "Priority");
  EXPECT_FALSE(unreached.only_attempt);
}

TEST_F(OnAMadeMachine, AStartThatWasCalledOffDoesNotAskForItsMachineAgain) {
  KernelPlan plan = plan_for(Wire::stream, std::nullopt);
  plan.target.backend = {BackendKind::slurm, "slurm://"};
  use(std::move(plan));
  kernel->handle(StartKernel{{.id = "first-id"}, {}, world.clock + 20s, world.clock + 85s});
  kernel->handle(Leave{});
  drop({.code = ErrorCode::pending, .never_connected = true});
  EXPECT_TRUE(kernel->stopped());
  EXPECT_EQ(port.commands.size(), 1);
}

} // namespace
} // namespace holdfast::fakes
