#include "tests/integration/end_to_end/host_fixture.hpp"

namespace holdfast::testing {
namespace {

HOLDFAST_TEST_AT(State, Place::local, Place::ssh, Place::docker, Place::modal, Place::k8s,
                 Place::slurm);

TEST_P(State, PersistsAcrossCellsAndExceptionsUntilAReset) {
  const auto first = cell("x = 41; print('hi')", {{"reset", true}});
  EXPECT_TRUE(has(first, R"("status": "success", "output": "hi\n", "stdout_bytes_total": 3,
      "kernel": {"reused": false, "state_reset": false, "state_lost": false, "execution_count": 1})"));
  EXPECT_EQ(first["kernel"]["remote"], GetParam().place != Place::local);
  EXPECT_TRUE(kept(cell("x + 1"), "42"));

  const auto failed = cell("1 / 0");
  EXPECT_TRUE(has(failed, R"("status": "error", "error_code": "exception", "ran": "yes")"));
  EXPECT_THAT(failed.value("output", ""), HasSubstr("ZeroDivisionError"));
  EXPECT_TRUE(kept(cell("x"), "41"));

  const auto old = kernel_pids();
  EXPECT_TRUE(has(cell("'x' in globals()", {{"reset", true}}), R"("value": "False",
      "kernel": {"reused": false, "state_reset": true, "state_lost": false, "execution_count": 1})"));
  EXPECT_TRUE(kept(cell("1"), "1"));
  wait_until_gone(old);
}

TEST_P(State, SysExitEndsOnlyTheCell) {
  EXPECT_TRUE(has(cell("x = 1; sys.exit()"), R"("status": "success")"));
  EXPECT_TRUE(has(cell("sys.exit(0)"), R"("status": "success")"));
  EXPECT_TRUE(has(cell("sys.exit(3)"), R"("status": "error", "error_code": "exception")"));
  EXPECT_TRUE(kept(cell("x"), "1"));
}

TEST_P(State, SixFirstCellsAtOnceRunInOrderInOneKernel) {
  std::vector<RequestId> ids(6);
  for (auto& id : ids) {
    id = send("n = globals().get('n', 0) + 1\nn");
  }
  int expected = 0;
  for (const auto id : ids) {
    EXPECT_EQ(result(id).value("value", ""), std::to_string(++expected));
  }
}

TEST_P(State, NoTwoOwnersShareANamespaceHoweverTheyAreNamed) {
  const std::vector<Json> owners{{{"session", "a"}},
                                 {{"session", "a"}, {"child", "1"}},
                                 {{"session", "a"}, {"child", "2"}},
                                 {{"session", "a::child::1"}},
                                 {{"session", "../a"}}};
  for (std::size_t index = 0; index < owners.size(); ++index) {
    const auto code = "seen = 'x' in globals(); x = " + std::to_string(index) + "; seen";
    EXPECT_TRUE(has(cell(code, owners[index]), R"("value": "False")"));
  }
  for (std::size_t index = 0; index < owners.size(); ++index) {
    EXPECT_TRUE(kept(cell("x", owners[index]), std::to_string(index)));
  }
}

TEST_P(State, ClosingASessionDisposesOfItsKernelsAndSparesOneThatIsRunning) {
  const auto doomed = kernel_pids() + "+" + kernel_pids({{"child", "1"}});
  const Json other{{"session", "a::child::1"}};
  const auto running = begin("x = 7\n" + hold, other);
  EXPECT_EQ(host().call("close", {{"session", "a"}})["closed"], 2);
  wait_until_gone(doomed);
  release();
  EXPECT_TRUE(has(result(running), R"("status": "success")"));
  EXPECT_TRUE(kept(cell("x", other), "7"));

  host().call("close", other);
  EXPECT_EQ(aside("print(os.listdir('kernels'))"), "[]\n");
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path() / "state/records"));
}

TEST_P(State, CloseEndsRunningAndWaitingCellsAndBeginsANewHistory) {
  const auto running = begin("x = 1\n" + hold);
  const auto waiting = send("open('ran', 'w')");
  EXPECT_EQ(host().call("close", {{"session", "a"}})["closed"], 1);
  EXPECT_TRUE(has(result(running), R"("status": "interrupted", "ran": "yes")"));
  EXPECT_TRUE(has(result(waiting), R"("status": "interrupted", "ran": "no")"));
  expect_clean_start();
  EXPECT_TRUE(kept(cell("os.path.exists('ran')"), "False"));
}

TEST_P(State, AnInterruptStopsACellAndKeepsTheState) {
  cell("k = 1");
  for (const char* waiting : {"import asyncio; await asyncio.sleep(300)", "time.sleep(300)"}) {
    const auto running = begin(std::string("print('in', flush=True)\n") + waiting);
    EXPECT_EQ(host().call("interrupt", {{"session", "a"}})["interrupted"], true);
    EXPECT_TRUE(has(result(running), R"("status": "interrupted", "error_code": "interrupted",
                                        "kernel": {"ended": false, "state_lost": false})"));
    EXPECT_TRUE(kept(cell("k"), "1"));
  }
  EXPECT_EQ(host().call("interrupt", {{"session", "a"}})["interrupted"], false);
}

TEST_P(State, ATimeoutCanInterruptInsteadOfKilling) {
  cell("x = 1");
  EXPECT_TRUE(has(cell("time.sleep(300)", {{"timeout", 0.3}, {"on_timeout", "interrupt"}}),
                  R"("status": "timeout", "kernel": {"ended": false, "state_lost": false})"));
  EXPECT_TRUE(kept(cell("x"), "1"));
}

TEST_P(State, ALargeCellAndItsLargeOutputArriveIntact) {
  const auto answer =
      cell("text = '" + std::string(1'000'000, 'a') + "'\nprint(text); print('END')");
  EXPECT_TRUE(has(answer, R"("stdout_truncated": true, "stdout_bytes_total": 1000005)"));
  EXPECT_THAT(answer.value("output", ""), ::testing::EndsWith("a\nEND\n"));
  EXPECT_EQ(rigs::read_file(answer.value("stdout_spill_path", "")).size(), 1000005U);
}

TEST_P(State, AnAwkwardWorkingDirectoryAndInterpreterStayText) {
  aside("os.mkdir(\"it's a $dir!\"); os.symlink(sys.executable, \"it's a $dir!/py thon\")");
  flags["--cwd"] = work + "/it's a $dir!";
  flags["--python"] = work + "/it's a $dir!/py thon";
  cell("x = os.path.basename(os.getcwd())");
  EXPECT_TRUE(kept(cell("x"), "\"it's a $dir!\""));
}

} // namespace
} // namespace holdfast::testing
