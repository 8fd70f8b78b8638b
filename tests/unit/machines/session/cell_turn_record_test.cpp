#include "tests/unit/machines/session/session_fixture.hpp"

namespace holdfast::fakes {
namespace {

using SessionCell = SessionFixture;

TEST_F(SessionCell, StaysWithTheEngineThatItsHistoryFirstReached) {
  world.engine = "wrong";
  execute();
  end_job(Unreached{});
  world.engine = "right";
  run_cell();
  world.engine = "later";
  run_cell({.reset = true});
  EXPECT_EQ(plans.at(worker).engine, "right");
}

TEST_F(SessionCell, OfAChildJoinsTheEngineThatItsParentHasBegunOn) {
  session.emplace(world, *this, settings, SessionId{1}, Target{{"a", "x"}, box.backend});
  world.engine = "current";
  const std::vector<std::pair<Record, std::string>> parents{
      {{.target = box, .engine = "never reached"}, "current"},
      {{.target = box, .engine = "used", .cells = {1}}, "used"},
      {{.target = box, .engine = "started", .kernel = LiveKernel{{first_kernel}}}, "started"}};
  for (const auto& [parent, engine] : parents) {
    store.put(parent);
    execute();
    EXPECT_EQ(plans.at(worker).engine, engine);
    end_job(Unreached{});
  }
  store.unreadable_key = key;
  EXPECT_EQ(answers.at(execute()).error, "unreadable. The cell did not run");
  EXPECT_EQ(plans.size(), parents.size());
}

TEST_F(SessionCell, LearnsTheEngineOfAnOldRecordFromItsKernelsAnswer) {
  store.put({.target = box, .kernel = LiveKernel{{first_kernel}}, .cells = {1}});
  world.engine = "found";
  execute();
  send(KernelAnswered{worker});
  cell_succeeds();
  EXPECT_EQ(store.record().engine, "found");
}

TEST_F(SessionCell, DoesNotLeaveIfTheRecordCannotBeWritten) {
  run_cell();
  store.full = true;
  EXPECT_EQ(answers.at(execute({.reset = true})).error, "disk full. The cell did not run");
  store.full = false;
  store.unreadable = true;
  EXPECT_EQ(answers.at(execute()).error_code, ErrorCode::start_failed);
  store.unreadable = false;
  EXPECT_TRUE(run_cell().kernel.reused);
  EXPECT_EQ(orders.count<RunCell>(), 2);
}

TEST_F(SessionCell, ThatIsWarmTakesOneJobBeforeItLeavesAndOneBeforeItsAnswer) {
  const auto finish_one_job = [this] {
    ASSERT_EQ(store_jobs.size(), 1);
    const auto [job, report] = std::move(store_jobs.front());
    store_jobs.clear();
    job();
    session->handle(report.value());
    EXPECT_THAT(store_jobs, IsEmpty());
  };
  run_cell();
  store_answers = false;
  const CallId call = execute();
  EXPECT_EQ(orders.count<RunCell>(), 1);
  finish_one_job();
  EXPECT_EQ(orders.last<RunCell>().number, CellNumber{2});
  EXPECT_EQ(store.record().pending, CellNumber{2});
  EXPECT_EQ(store.record().busy_until - world.wall_time(),
            orders.last<RunCell>().deadline - world.clock);
  cell_succeeds();
  EXPECT_FALSE(answers.contains(call));
  finish_one_job();
  EXPECT_EQ(answers.at(call).status, Status::success);
  EXPECT_FALSE(store.record().pending);
  EXPECT_THAT(store.our_locks, IsEmpty());
}

TEST_F(SessionCell, ThatIsWarmTakesItsNumberFromWhatAnotherHostHasWritten) {
  run_cell();
  Record theirs = store.record();
  theirs.cells = {7};
  store.put(theirs);
  execute();
  EXPECT_EQ(orders.last<RunCell>().number, CellNumber{8});
}

TEST_F(SessionCell, ThatIsWarmStaysIfItsNumberCannotBeWritten) {
  run_cell();
  store.full = true;
  EXPECT_EQ(answers.at(execute()).error, "disk full. The cell did not run");
  EXPECT_EQ(orders.count<RunCell>(), 1);
  EXPECT_THAT(store.our_locks, IsEmpty());
}

TEST_F(SessionCell, ThatIsWarmLeavesNoMarkIfItsLockComesTooLate) {
  run_cell();
  const auto before = store.texts;
  store_answers = false;
  const CallId call = execute();
  pass(settings.connect_timeout);
  EXPECT_EQ(answers.at(call).ran, Ran::no);
  store_answers = true;
  send(Tick{});
  EXPECT_EQ(store.texts, before);
  EXPECT_THAT(store.our_locks, IsEmpty());
}

TEST_F(SessionCell, ReleasesTheLockEvenIfItsEndCannotBeWritten) {
  const CallId call = begin_cell();
  store.full = true;
  cell_succeeds();
  EXPECT_EQ(answers.at(call).status, Status::success);
  EXPECT_THAT(store.our_locks, IsEmpty());
}

TEST_F(SessionCell, FailsWhenTheDirectoryIsSilentForAllOfConnectTimeout) {
  store_answers = false;
  const CallId call = execute();
  pass(settings.connect_timeout - 1ns);
  EXPECT_THAT(answers, IsEmpty());
  pass(1ns);
  EXPECT_THAT(answers.at(call).error, HasSubstr("did not answer in time"));
}

TEST_F(SessionCell, ThatEndsAtItsDeadlineIsNotHeldUpByTheDirectory) {
  const CallId call = begin_cell();
  pass(orders.last<RunCell>().deadline - world.clock);
  store_answers = false;
  cell_succeeds();
  pass(limits::deadline_margin / 2);
  EXPECT_EQ(answers.at(call).status, Status::success);
}

TEST_F(SessionCell, NeedsAResetToReplaceADamagedRecordAndNeverReplacesAForeignOne) {
  store.texts[key] = record_text({.target = {{"b"}, box.backend}});
  EXPECT_THAT(answers.at(execute({.reset = true})).error, HasSubstr("It was left as it is"));
  store.texts[key] = "{";
  EXPECT_THAT(answers.at(execute()).error, HasSubstr("Reset or close"));
  EXPECT_EQ(store.texts[key], "{");
  EXPECT_TRUE(run_cell({.reset = true}).kernel.state_reset);
}

} // namespace
} // namespace holdfast::fakes
