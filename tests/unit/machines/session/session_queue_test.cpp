#include "tests/unit/machines/session/session_fixture.hpp"

namespace holdfast::fakes {
namespace {

using SessionQueue = SessionFixture;

TEST_F(SessionQueue, RunsCellsInTurnAndDropsOneThatIsCancelled) {
  begin_cell();
  const CallId dropped = execute();
  const CallId watching_dropped = wait();
  const CallId last = execute();
  cancel(dropped);
  EXPECT_EQ(answers.at(watching_dropped).status, Status::interrupted);
  EXPECT_EQ(orders.count<RunCell>(), 1);
  cell_succeeds();
  cell_succeeds("last");
  EXPECT_EQ(answers.at(last).output, "last");
  EXPECT_EQ(host.last<SessionIdle>().orders, 5);
}

TEST_F(SessionQueue, RefusesCellsPastItsLimitOfCount) {
  begin_cell();
  for (std::size_t queued = 0; queued < limits::queued_cells; ++queued) {
    execute();
  }
  EXPECT_THAT(answers, IsEmpty());
  EXPECT_EQ(answers.at(execute()).error_code, ErrorCode::busy);
  send(EndHistory{});
  EXPECT_EQ(answers.size(), limits::queued_cells + 1);
}

TEST_F(SessionQueue, RefusesCellsPastItsLimitOfBytes) {
  begin_cell();
  const auto large = shared({.target = box, .code = std::string(limits::mib, 'x')});
  for (std::size_t bytes = 0; bytes < limits::queued_bytes; bytes += limits::mib) {
    send(Execute{CallId{++calls}, large});
  }
  EXPECT_THAT(answers, IsEmpty());
  EXPECT_EQ(answers.at(execute({.tools = {{"t"}}})).error_code, ErrorCode::busy);
  send(EndHistory{});
  EXPECT_EQ(answers.size(), calls - 1);
}

TEST_F(SessionQueue, AnswersRunningWhenAQueuedCallsPatienceEnds) {
  begin_cell();
  const CallId call = execute({.wait = 2s});
  pass(2s - 1ns);
  EXPECT_THAT(answers, IsEmpty());
  pass(1ns);
  EXPECT_EQ(answers.at(call).status, Status::running);
  EXPECT_EQ(answers.at(call).ran, Ran::unknown);
}

TEST_F(SessionQueue, GivesUpOnASlotAfterConnectTimeoutAndIgnoresALateGrant) {
  slots_are_free = false;
  const CallId call = execute();
  const SlotTicket old_ticket = host.last<SlotWanted>().ticket;
  pass(settings.connect_timeout);
  EXPECT_THAT(answers.at(call).error, HasSubstr("max_kernels"));
  EXPECT_FALSE(holds_slot());
  execute();
  send(SlotGranted{old_ticket});
  EXPECT_THAT(plans, IsEmpty());
}

TEST_F(SessionQueue, TimeSpentWaitingForASlotComesOutOfTheCallsBudget) {
  slots_are_free = false;
  const Time began = world.clock;
  execute();
  pass(10s);
  send(SlotGranted{host.last<SlotWanted>().ticket});
  EXPECT_EQ(orders.last<StartKernel>().deadline, began + 80s + limits::usable_slack);
}

} // namespace
} // namespace holdfast::fakes
