#include "protocol/wire/runner_program.hpp"
#include "tests/unit/machines/session/session_fixture.hpp"

namespace holdfast::fakes {
namespace {

// `flow` and `operations` wait for work that needs them.
constexpr std::size_t packs_for_cells = runner::packs.size() - 3;

using Ending = Finished::Status;
using Outlook = TransportFailure::Outlook;

using SessionCell = SessionFixture;

TEST_F(SessionCell, IsInTheRecordBeforeItLeavesAndSharesItsKernelWithTheNext) {
  const CallId call = begin_cell();
  EXPECT_EQ(store.record().pending, orders.last<RunCell>().number);
  EXPECT_EQ(store.record().busy_until, world.wall_time() + 80s + limits::usable_slack);
  send(ToolsCounted{worker, 2});
  pass(1s);
  cell_prints("hello");
  end_job(Finished{.status = Ending::success, .duration = 3s}, Ran::yes);
  const Result& first = answers.at(call);
  EXPECT_EQ(first.status, Status::success);
  EXPECT_EQ(first.output, "hello");
  EXPECT_EQ(shown, "hello");
  EXPECT_EQ(first.tool_calls_made, 2);
  EXPECT_EQ(first.duration, 3s);
  EXPECT_FALSE(first.kernel.reused || first.kernel.ended || first.kernel.state_reset);
  EXPECT_FALSE(store.record().pending);
  EXPECT_EQ(store.record().busy_until, WallTime{});
  EXPECT_EQ(store.record().last_used, world.wall_time());
  EXPECT_THAT(store.our_locks, IsEmpty());
  EXPECT_TRUE(run_cell().kernel.reused);
  EXPECT_EQ(plans.size(), 1);
}

TEST_F(SessionCell, BringsThePacksThatItsKernelLacks) {
  run_cell();
  EXPECT_EQ(orders.last<RunCell>().packs.size(), packs_for_cells);
  run_cell();
  EXPECT_THAT(orders.last<RunCell>().packs, IsEmpty());
}

TEST_F(SessionCell, OnFilesLeavesThePacksForScriptsAndMagicsToTheSecondCell) {
  settings.wire = Wire::files;
  run_cell();
  EXPECT_EQ(orders.last<RunCell>().packs.size(), packs_for_cells - 2);
  run_cell();
  ASSERT_EQ(orders.last<RunCell>().packs.size(), 2);
  EXPECT_EQ(runner::packs.at(orders.last<RunCell>().packs.at(0)).name, "script");
  EXPECT_EQ(runner::packs.at(orders.last<RunCell>().packs.at(1)).name, "magics");
  run_cell();
  EXPECT_THAT(orders.last<RunCell>().packs, IsEmpty());
}

TEST_F(SessionCell, OnFilesBringsThePackForMagicsWithAFirstCellThatHasOne) {
  settings.wire = Wire::files;
  run_cell({.code = "!ls"});
  EXPECT_EQ(orders.last<RunCell>().packs.size(), packs_for_cells - 1);
}

TEST_F(SessionCell, AsksForPromptOutputOnlyIfItsCallerWillLook) {
  run_cell();
  EXPECT_FALSE(orders.last<RunCell>().prompt);
  run_cell({.wait = 1s});
  EXPECT_TRUE(orders.last<RunCell>().prompt);
}

TEST_F(SessionCell, ChangesAKernelsIdleLimitOnlyIfTheUserChoseOne) {
  run_cell();
  settings.idle_timeout = 5s;
  run_cell();
  EXPECT_THAT(orders.last<RunCell>().document, HasSubstr(R"("idle_timeout":1800)"));
  settings.idle_timeout_given = true;
  run_cell();
  EXPECT_THAT(orders.last<RunCell>().document, HasSubstr(R"("idle_timeout":5)"));
}

TEST_F(SessionCell, WithResetReplacesTheKernelAndSaysSoOnce) {
  EXPECT_FALSE(run_cell({.reset = true}).kernel.state_reset) << "there was nothing to reset";
  const Result result = run_cell({.reset = true});
  EXPECT_THAT(orders.last<StartKernel>().dispose, ElementsAre(first_kernel));
  EXPECT_TRUE(result.kernel.state_reset);
  EXPECT_FALSE(result.kernel.state_lost);
  EXPECT_THAT(store.record().retired, IsEmpty());
  EXPECT_FALSE(run_cell().kernel.state_reset);
  const CallId unreached = execute({.reset = true});
  end_job(Unreached{});
  EXPECT_TRUE(answers.at(unreached).kernel.state_reset);
}

TEST_F(SessionCell, GetsTheErrorThatFitsItsEnding) {
  struct Case {
    CellOutcome outcome;
    Ran ran;
    ErrorCode code;
    std::string words;
    bool ended = false;
  };
  const Death closed{.closed = true};
  const std::vector<Case> cases{
      {Finished{Ending::error, "KeyError"}, Ran::yes, ErrorCode::exception, "KeyError"},
      {Finished{Ending::unstarted, "no cwd"}, Ran::no, ErrorCode::start_failed, "did not run"},
      {Finished{Ending::timeout}, Ran::yes, ErrorCode::timeout, "after 60 s and was stopped"},
      {Finished{Ending::interrupted}, Ran::yes, ErrorCode::interrupted, "state is kept"},
      {Withdrawn{}, Ran::no, ErrorCode::interrupted, "never started"},
      {Overdue{}, Ran::no, ErrorCode::unreachable, "too slow"},
      {Unreached{{ErrorCode::no_python}}, Ran::no, ErrorCode::no_python, ""},
      {Finished{.status = Ending::timeout, .death = Death{}}, Ran::yes, ErrorCode::timeout,
       "was killed", true},
      {Finished{.status = Ending::interrupted, .death = Death{}}, Ran::yes, ErrorCode::interrupted,
       "was killed", true},
      {Finished{.status = Ending::died, .death = Death{Cause::oom}}, Ran::yes,
       ErrorCode::kernel_died, "memory", true},
      {Finished{.status = Ending::died, .death = closed}, Ran::yes, ErrorCode::interrupted,
       "closed", true},
      {Gone{{Cause::oom}}, Ran::unknown, ErrorCode::kernel_died, "memory", true},
      {Gone{closed}, Ran::yes, ErrorCode::interrupted, "closed", true},
      {Unreached{{ErrorCode::no_python, Outlook::machine_gone}}, Ran::yes, ErrorCode::unreachable,
       "", true}};
  for (const Case& wanted : cases) {
    const Result result = cell_ending_with(wanted.outcome, wanted.ran);
    SCOPED_TRACE(to_json(result));
    EXPECT_EQ(result.error_code, wanted.code);
    EXPECT_EQ(result.status, wanted.code == ErrorCode::timeout       ? Status::timeout
                             : wanted.code == ErrorCode::interrupted ? Status::interrupted
                                                                     : Status::error);
    EXPECT_THAT(result.error, HasSubstr(wanted.words));
    EXPECT_EQ(result.kernel.ended, wanted.ended);
    EXPECT_EQ(result.kernel.state_lost, wanted.ended && wanted.words != "closed");
    EXPECT_FALSE(store.record().pending);
  }
}

TEST_F(SessionCell, CountsAsAnExecutionEvenIfNoneOfItsEventsArrived) {
  run_cell();
  const Result result = cell_ending_with(Overdue{}, Ran::yes);
  EXPECT_EQ(result.kernel.execution_count, 2);
  EXPECT_TRUE(result.kernel.reused);
  EXPECT_THAT(result.kernel.note, HasSubstr("still running. Its kernel was kept"));
}

TEST_F(SessionCell, ThatLosesItsLinkKeepsItsKernelByDefault) {
  const CallId call = begin_cell();
  cell_prints();
  pass(9s);
  end_job(Unreached{}, Ran::yes);
  EXPECT_EQ(answers.at(call).duration, 9s);
  EXPECT_THAT(answers.at(call).kernel.note, HasSubstr("may still be running. Its kernel was kept"));
  EXPECT_TRUE(store.record().pending);
}

TEST_F(SessionCell, AbandonsItsKernelOnlyIfThatCanBeWrittenDown) {
  settings.on_unreachable = OnUnreachable::abandon;
  const Result abandoned = cell_ending_with(Unreached{}, Ran::unknown);
  EXPECT_TRUE(abandoned.kernel.ended);
  EXPECT_THAT(abandoned.kernel.note, HasSubstr("check its effects"));
  EXPECT_THAT(store.record().retired, testing::SizeIs(1));
  EXPECT_EQ(orders.count<DisposeKernels>(), 0) << "the backend is out of reach";

  const CallId call = begin_cell();
  store.full = true;
  end_job(Unreached{}, Ran::unknown);
  EXPECT_FALSE(answers.at(call).kernel.ended || answers.at(call).kernel.state_lost);
  EXPECT_THAT(answers.at(call).kernel.note, HasSubstr("Its kernel was kept"));
  EXPECT_THAT(world.warnings, Not(IsEmpty()));
  EXPECT_THAT(living, IsEmpty());
}

TEST_F(SessionCell, MasksTheSecretsOfEveryKernelThatItHasHeardOf) {
  const CallId call = execute();
  end_job(Hello{.address = first_kernel, .secrets = {"hunter2"}});
  send(RemainsFound{worker, {{"swordfish"}}});
  cell_prints("hunter2 swordfish");
  end_job(Finished{Ending::error, "hunter2"}, Ran::yes);
  EXPECT_EQ(answers.at(call).masked, 3);
  EXPECT_THAT(to_json(answers.at(call)), Not(HasSubstr("hunter2")));
}

TEST_F(SessionCell, SpillsOutputThatWasCutOrWarnsThatItCannot) {
  settings.max_output_bytes = 200;
  const std::string text(999, '.');
  EXPECT_EQ(run_cell({}, "short").stdout_spill_path, "");
  EXPECT_EQ(store.spills[run_cell({}, text).stdout_spill_path], text);
  const CallId call = execute();
  store.full = true;
  cell_succeeds(text);
  EXPECT_TRUE(answers.at(call).stdout_truncated);
  EXPECT_THAT(world.warnings, testing::Contains(HasSubstr("full output was not saved")));
}

TEST_F(SessionCell, IsToldIfItsKernelWasStartedDifferently) {
  settings.pass_env = {{"TOKEN", std::nullopt}};
  EXPECT_EQ(run_cell().kernel.note, "");
  EXPECT_THAT(run_cell({.python = "pypy"}).kernel.note, HasSubstr("started with python 'python3'"));
}

} // namespace
} // namespace holdfast::fakes
