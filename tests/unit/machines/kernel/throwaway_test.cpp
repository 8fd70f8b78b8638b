#include "actors/kernel/throwaway_machine.hpp"
#include "protocol/wire/runner_program.hpp"
#include "tests/unit/machines/kernel/kernel_fixture.hpp"

namespace holdfast::fakes {
namespace {

struct Throwaway : KernelFixture<ThrowawayMachine> {
  void run(RunCell order, std::optional<std::string> directory = std::nullopt) {
    kernel->handle(
        RunThrowaway{std::move(order), {.id = "one", .remote_dir = std::move(directory)}});
  }
  void run_on_files(RunCell order, std::optional<std::string> directory = "/tmp") {
    KernelPlan plan = plan_for(Wire::files, std::nullopt);
    plan.target.backend.kind = BackendKind::client;
    use(plan);
    run(std::move(order), std::move(directory));
  }
  void say_on_main(std::vector<Frame> frames) {
    kernel->handle(FramesArrived{{1}, std::move(frames)});
  }
  [[nodiscard]] RunCell cell_that_deflate_cannot_shrink() const {
    RunCell order = cell();
    for (std::uint64_t bits = 1; order.document.size() < limits::client_input_bytes;
         bits = bits * 6364136223846793005U + 1) {
      order.document += static_cast<char>(bits >> 56U);
    }
    order.packs = {0};
    return order;
  }
};

TEST_F(Throwaway, OneCommandCarriesTheCellItsToolsAndItsResult) {
  run(cell({{"echo"}}));
  EXPECT_EQ(port.latest().text(Verb::cell), "{}");
  EXPECT_EQ(port.latest().patience.full, 20s);
  say({hello(), started, tool_call(1), out(2)});
  kernel->handle(ToolAnswered{{1}, {true, "7"}});
  kernel->handle(InterruptCell{9});
  EXPECT_EQ(port.latest().text(Verb::reply), "+7");
  EXPECT_EQ(port.latest().count(Verb::interrupt), 1);
  say({finished(3)});
  kernel->handle(Leave{});
  EXPECT_FALSE(kernel->stopped());
  kernel->handle(PollerEnded{});
  EXPECT_TRUE(ended_with<Finished>(Ran::yes));
  EXPECT_THAT(events(), ElementsAre(started, out(2)));
  EXPECT_TRUE(kernel->stopped() && port.latest().dropped);
}

TEST_F(Throwaway, ItsCommandIsNeverRepeatedAndOnlyARefusedConnectionProvesThatNothingRan) {
  for (const bool never_connected : {true, false}) {
    use(plan_for(Wire::stream));
    run(cell());
    drop({.never_connected = never_connected});
    pass(1h);
    EXPECT_TRUE(ended_with<Unreached>(never_connected ? Ran::no : Ran::unknown));
    EXPECT_EQ(port.commands.size(), 1);
  }
}

TEST_F(Throwaway, EachWayToEndEarlySaysWhetherTheCellRan) {
  const auto after = [this](std::vector<Frame> frames) {
    use(plan_for(Wire::stream));
    run(cell());
    say(std::move(frames));
  };
  after({failed});
  EXPECT_EQ(ending<Unreached>(Ran::no).failure.code, ErrorCode::start_failed);
  after({hello(), refused});
  EXPECT_TRUE(ended_with<Withdrawn>(Ran::no));
  after({hello(), started, gone(R"("cause":"timeout")")});
  EXPECT_EQ(ending<Finished>(Ran::yes).status, Finished::Status::timeout);
  after({hello(), started, out(2)});
  EXPECT_THAT(ending<Unreached>(Ran::yes).failure.message, HasSubstr("was lost"));
  after({started});
  EXPECT_TRUE(ended_with<Unreached>(Ran::yes));
  after({hello(), started, refused, gone()});
  kernel->handle(Leave{});
  EXPECT_TRUE(ended_with<Aborted>(Ran::yes));
}

TEST_F(Throwaway, SilenceUntilTheDeadlineDistrustsTheConnection) {
  run(cell());
  kernel->handle(InterruptCell{9});
  pass(85s - 1ns);
  EXPECT_FALSE(ended());
  pass(1ns);
  EXPECT_TRUE(ended_with<Unreached>(Ran::unknown));
  EXPECT_TRUE(port.latest().distrusted);
}

TEST_F(Throwaway, AConnectionThatIsOnlySlowIsNotDistrusted) {
  for (const bool whole_frame : {false, true}) {
    use(plan_for(Wire::stream));
    run(cell());
    pass(84s);
    kernel->handle(whole_frame ? ToKernel{FramesArrived{{1}, {hello()}}} : BytesMoving{{1}});
    pass(1s);
    EXPECT_TRUE(port.latest().dropped && !port.latest().distrusted);
  }
}

TEST_F(Throwaway, AProcessThatOutlastsItsGraceOrCannotBeToldIsHungUpOn) {
  run(cell());
  kernel->handle(InterruptCell{9, 1s});
  pass(1s + limits::poll_wait);
  EXPECT_TRUE(ended_with<Aborted>(Ran::unknown));
  run_on_files(cell(), std::nullopt);
  kernel->handle(InterruptCell{9});
  pass(limits::timeout_grace + limits::poll_wait);
  EXPECT_TRUE(ended_with<Aborted>(Ran::unknown));
  EXPECT_FALSE(port.latest().distrusted);
}

TEST_F(Throwaway, ALargeCellIsDeflatedOrSentAfterwardsOrRefused) {
  RunCell repetitive = cell();
  repetitive.document = std::string(limits::client_input_bytes, 'x');
  run_on_files(repetitive);
  EXPECT_EQ(port.commands.at(0).text(Verb::cell), deflated(repetitive.document));

  run_on_files(cell_that_deflate_cannot_shrink());
  EXPECT_EQ(port.commands.at(0).count(Verb::cell), 0);
  EXPECT_GT(port.commands.at(1).count(Verb::pack), 0);
  EXPECT_GT(port.commands.at(1).count(Verb::cell), 0);

  run_on_files(cell_that_deflate_cannot_shrink(), std::nullopt);
  EXPECT_THAT(ending<Unreached>(Ran::no).failure.message, HasSubstr("too large"));
  EXPECT_THAT(port.commands, IsEmpty());
}

TEST_F(Throwaway, OnFilesASideLinkCarriesToolCallsAndTheMainCommandTheOutput) {
  run_on_files(cell({{"echo"}}));
  EXPECT_THAT(opening(), HasSubstr("/tmp/holdfast-one"));
  say({hello(), started, tool_call(1), {Verb::end}});
  drop();
  kernel->handle(ToolAnswered{{1}, {true, "7"}});
  EXPECT_EQ(port.latest().text(Verb::reply), "+7");
  EXPECT_THAT(opening(), HasSubstr(R"("follow":[5,2],"wait":1.5)"));
  say({hello(), out(2), finished(3)});
  EXPECT_TRUE(port.latest().dropped);
  say_on_main({hello(), started, out(2), finished(3)});
  kernel->handle(PollerEnded{});
  EXPECT_EQ(std::ranges::count(events(), out(2)), 1);
  EXPECT_EQ(port.poller.count<CallDocument>(), 1);
  EXPECT_EQ(port.session.count<KernelAnswered>(), 1);
  EXPECT_TRUE(ended_with<Finished>(Ran::yes));
}

TEST_F(Throwaway, TheSideLinkIsTriedAgainUntilTheProcessListens) {
  for (const auto& frames :
       std::vector<std::vector<Frame>>{{gone()}, {failed}, {started}, {hello(), out(1)}}) {
    run_on_files(cell({{"echo"}}));
    say(frames);
    EXPECT_EQ(port.commands.size(), 3);
    EXPECT_FALSE(ended());
  }
  say({hello()});
  pass(8s);
  kernel->handle(BytesMoving{port.latest().id});
  pass(8s);
  EXPECT_EQ(port.commands.size(), 3);
  pass(1s);
  EXPECT_EQ(port.commands.size(), 4);
}

TEST_F(Throwaway, OnFilesACellWithoutToolsGetsASideLinkOnlyForAnInterrupt) {
  run_on_files(cell());
  EXPECT_EQ(port.commands.size(), 1);
  kernel->handle(InterruptCell{9});
  EXPECT_EQ(port.commands.at(1).count(Verb::interrupt), 1);
  say({hello(), port.latest().pong()});
  EXPECT_TRUE(port.latest().dropped);
  pass(limits::timeout_grace + limits::poll_wait);
  EXPECT_FALSE(ended()) << "a process that was told is not hung up on";
}

TEST_F(Throwaway, TheMainLogMayLackOnlyTheCallsThatTheSideLinkCarried) {
  for (const std::uint64_t next : {2, 3}) {
    run_on_files(cell({{"echo"}}));
    say({hello(), started, tool_call(1)});
    say_on_main({hello(), started, finished(next)});
    kernel->handle(PollerEnded{});
    EXPECT_EQ(ended_with<Finished>(Ran::yes), next == 2);
    EXPECT_EQ(ended_with<Unreached>(Ran::yes), next == 3);
  }
}

TEST_F(Throwaway, OrdersThatComeAfterItsEndChangeNothingAndLeavingIsAnswered) {
  run(cell());
  EXPECT_THAT(kernel->waiting_for(), HasSubstr("cell id"));
  say({hello(), started, finished(1)});
  kernel->handle(InterruptCell{9, 1s});
  kernel->handle(Leave{});
  EXPECT_EQ(reports(), 1);
  EXPECT_EQ(port.session.count<KernelStopped>(), 1);
}

TEST_F(Throwaway, ACallThatBothCommandsCarryIsPassedOnOnce) {
  run_on_files(cell({{"echo"}}));
  say({hello(), started, tool_call(1)});
  say_on_main({hello(), started, tool_call(1)});
  EXPECT_EQ(port.poller.count<CallDocument>(), 1);
}

TEST_F(Throwaway, ToFitOneCommandThePackForToolsIsLeftOutUnlessCallsCanBeServed) {
  const auto tools =
      std::ranges::find_if(runner::packs, [](const auto& pack) { return pack.name == "tools"; });
  const auto fits = [&](std::vector<Tool> offered, std::optional<std::string> directory) {
    RunCell order = cell(std::move(offered));
    // Enough copies of the pack to fill a command.
    order.packs.assign(limits::client_input_bytes / tools->document().size() + 1,
                       static_cast<std::size_t>(tools - runner::packs.begin()));
    run_on_files(std::move(order), std::move(directory));
    return port.commands.at(0).count(Verb::cell) > 0;
  };
  EXPECT_TRUE(fits({}, "/tmp"));
  EXPECT_TRUE(fits({{"echo"}}, std::nullopt));
  EXPECT_FALSE(fits({{"echo"}}, "/tmp"));
}

TEST_F(Throwaway, ThePackForMagicsIsLeftOutOnlyIfNoLaterCommandCouldBringIt) {
  const auto magics =
      std::ranges::find_if(runner::packs, [](const auto& pack) { return pack.name == "magics"; });
  const auto fits = [&](std::optional<std::string> directory) {
    RunCell order = cell();
    order.packs.assign(limits::client_input_bytes / magics->document().size() + 1,
                       static_cast<std::size_t>(magics - runner::packs.begin()));
    run_on_files(std::move(order), std::move(directory));
    return port.commands.at(0).count(Verb::cell) > 0;
  };
  EXPECT_TRUE(fits(std::nullopt));
  EXPECT_FALSE(fits("/tmp"));
}

} // namespace
} // namespace holdfast::fakes
