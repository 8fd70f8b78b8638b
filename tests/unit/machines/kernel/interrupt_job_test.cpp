#include "tests/unit/machines/kernel/kernel_fixture.hpp"

namespace holdfast::fakes {
namespace {

using Interrupting = Kernel;

TEST_F(Interrupting, AnInterruptFromAsideGoesOnlyToACellThatIsRunning) {
  for (const Frame& other : {hello_ended, hello(R"("fence":6,"started":6,"remaining":1)")}) {
    use(plan_for(Wire::stream));
    interrupt_from_aside();
    say({other});
    EXPECT_TRUE((reported<InterruptEnded, Withdrawn>()));
    EXPECT_EQ(port.latest().count(Verb::interrupt), 0);
  }
  use(plan_for(Wire::stream));
  interrupt_from_aside();
  EXPECT_THAT(opening(), HasSubstr(R"("aside":true)"));
  say({hello_running});
  EXPECT_EQ(port.latest().count(Verb::ping), 1);
  drop();
  say({hello_ended});
  EXPECT_EQ(port.latest().frames(Verb::interrupt).at(0).index, 9);
  EXPECT_FALSE(ended());
  say({port.latest().pong()});
  EXPECT_TRUE((reported<InterruptEnded, InterruptDelivered>()));
}

TEST_F(Interrupting, AnInterruptFromAsideThatKillsTheKernelWasDelivered) {
  interrupt_from_aside();
  say({gone()});
  EXPECT_TRUE((reported<InterruptEnded, Gone>()));
  EXPECT_TRUE(port.latest().dropped);
  interrupt_from_aside();
  say({hello_running, gone()});
  EXPECT_TRUE((reported<InterruptEnded, InterruptDelivered>()));
}

TEST_F(Interrupting, ItIsGivenUpIfTheKernelDoesNotAnswerInTime) {
  interrupt_from_aside();
  pass(20s - 1ns);
  EXPECT_FALSE(ended());
  pass(1ns);
  EXPECT_TRUE((reported<InterruptEnded, Unreached>()));
}

} // namespace
} // namespace holdfast::fakes
