#include "tests/integration/end_to_end/host_fixture.hpp"

namespace holdfast::testing {
namespace {

class Work : public HostTest {
protected:
  /// Leaves rows in the buffer of a file of that name.
  void write_rows(const std::string& name) {
    cell("import csv; f = open('" + name +
         "', 'w'); csv.writer(f).writerows([i, i * i] for i in range(1000))");
  }

  std::string rows_in(const std::string& name) {
    return aside("print(len(open('" + name + "').readlines()), end='')");
  }

  /// Starts a thread that waits for `let_job_go`. Returns the kernel's pids.
  std::string start_job(const std::string& code) {
    return cell("import threading\ndef job():\n while not os.path.exists('go'): "
                "time.sleep(0.01)\n " +
                code + "\nthreading.Thread(target=job).start(); [os.getpid(), os.getppid()]")
        .at("value");
  }

  void let_job_go() { aside("open('go', 'w')"); }
};
HOLDFAST_INSTANTIATE_AT(Work, Place::local, Place::ssh, Place::docker, Place::k8s, Place::slurm);

const std::string stubborn = R"(x = 1
while True:
    try: print('again'); time.sleep(300)
    except KeyboardInterrupt: pass)";

TEST_P(Work, ACloseAResetAndAnEvictionEachLeaveAFileWhole) {
  flags["--max-kernels"] = "1";
  write_rows("closed");
  host().call("close", {{"session", "a"}});
  EXPECT_EQ(rows_in("closed"), "1000");

  write_rows("reset");
  EXPECT_EQ(cell("len(open('reset').readlines())", {{"reset", true}})["value"], "1000");

  write_rows("evicted");
  const auto pids = kernel_pids();
  cell("1", {{"session", "b"}});
  wait_until_gone(pids);
  EXPECT_EQ(rows_in("evicted"), "1000");
}

TEST_P(Work, AResetWaitsForAnExitThatTakesAllItsTimeAndDeliversWhatThatPrinted) {
  cell("import atexit; atexit.register(lambda: print('bye') or sum(range(10 ** 15)))");
  EXPECT_TRUE(has(cell("1", {{"reset", true}}), R"("status": "success",
      "background_output": "bye\n", "kernel": {"state_reset": true, "state_lost": false})"));
}

TEST_P(Work, AnInterruptedCellTakesItsTimeToStopAndKeepsItsState) {
  const auto running = begin("x = 1\ntry: print('held'); time.sleep(300)\n"
                             "except KeyboardInterrupt: time.sleep(2.5); x = 2");
  host().call("interrupt", {{"session", "a"}});
  EXPECT_TRUE(has(result(running), R"("status": "interrupted", "kernel": {"state_lost": false})"));
  EXPECT_TRUE(kept(cell("x"), "2"));
}

TEST_P(Work, AnotherHostInterruptsAndForcesACellThatThisOneFollows) {
  const auto other = start_host();
  const auto asked = begin("x = 1\n" + hold);
  other->call("interrupt", {{"session", "a"}});
  EXPECT_TRUE(has(result(asked), R"("status": "interrupted", "kernel": {"state_lost": false})"));

  const auto forced = begin("del x\n" + stubborn);
  other->call("interrupt", {{"session", "a"}, {"force", true}});
  EXPECT_TRUE(lost(result(forced), "interrupt"));
  expect_clean_start();
}

TEST_P(Work, WhatAThreadPrintedBeforeACrashReachesTheNextCellOfAnyHostOnce) {
  for (const bool host_stays : {true, false}) {
    const auto pids = start_job("os.remove('go'); print('score 0.93'); os._exit(1)");
    if (!host_stays) {
      stop_host();
    }
    let_job_go();
    wait_until_gone(pids);
    const auto next = cell("1");
    EXPECT_TRUE(lost(next, "exit"));
    EXPECT_EQ(next["background_output"], "score 0.93\n");
    EXPECT_FALSE(cell("1").contains("background_output"));
  }
}

TEST_P(Work, AValueThatOnlyTheBackendHasIsMaskedByAHostThatNeverKnewIt) {
  flags["--python"] =
      far_script("with_value", "import os, sys; os.environ['T'] = 'quiet-heron'\n"
                               "os.execv(sys.executable, [sys.executable] + sys.argv[1:])");
  flags["--pass-env"] = "T";
  const auto pids = kernel_pids();
  begin(hold + "\nprint(os.environ['T']); os._exit(1)");
  stop_host();
  release();
  wait_until_gone(pids);
  flags.erase("--pass-env");
  EXPECT_TRUE(has(cell("1"), R"("background_output": "held\n[REDACTED]\n", "masked": 1)"));
}

TEST_P(Work, OnlyACallThatWasGivenAnIdleLimitSetsIt) {
  flags["--idle-timeout"] = "2";
  const auto pids = kernel_pids();
  stop_host();
  flags.erase("--idle-timeout");
  const auto later = cell("[os.getpid(), os.getppid()]");
  // On a very slow machine the first kernel may have left already.
  if (later.at("value") == pids) {
    wait_until_gone(pids);
    EXPECT_TRUE(lost(cell("1"), "idle"));
  } else {
    EXPECT_TRUE(lost(later, "idle"));
  }
}

TEST_P(Work, ACellRunsInTheDirectoryThatItNamesOrNotAtAll) {
  cell("x = 1; os.mkdir('b')");
  const auto moved = cell("os.path.basename(os.getcwd())", {{"cwd", work + "/b"}});
  EXPECT_TRUE(kept(moved, "'b'"));
  EXPECT_FALSE(moved["kernel"].contains("note"));
  EXPECT_TRUE(has(cell("x = 2", {{"cwd", work + "/missing"}}),
                  R"("error_code": "start_failed", "ran": "no")"));
  EXPECT_TRUE(kept(cell("x"), "1"));
}

TEST_P(Work, AKernelWhoseInterpreterWasDeletedIsClosedAllTheSame) {
  const auto python = far_script(
      "doomed", "import os, sys; os.execv(sys.executable, [sys.executable] + sys.argv[1:])");
  const auto pids = kernel_pids({{"python", python}});
  aside("os.remove('doomed')");
  host().call("close", {{"session", "a"}});
  wait_until_gone(pids);
  EXPECT_FALSE(cell("1")["kernel"].value("state_lost", true));
}

} // namespace
} // namespace holdfast::testing
