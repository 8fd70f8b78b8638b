#include "tests/integration/end_to_end/host_fixture.hpp"

namespace holdfast::testing {
namespace {

HOLDFAST_TEST_AT(Loss, Place::local, Place::ssh, Place::docker, Place::modal, Place::k8s,
                 Place::slurm);

const std::string fresh_kernel =
    R"("status": "success", "value": "False", "kernel": {"reused": false, "ended": false})";

TEST_P(Loss, AWorkerKilledBetweenCellsIsReportedOnceByTheNextCell) {
  cell("x = 1");
  const auto pids = kernel_pids();
  aside("os.kill(" + pids + "[0], 9)");
  wait_until_gone(pids);
  const auto next = cell("'x' in globals()");
  EXPECT_TRUE(has(next, fresh_kernel));
  EXPECT_TRUE(lost(next, "signal"));
  EXPECT_TRUE(kept(cell("2"), "2"));
}

// In the container nobody reaps them, so there this is the case of the zombie.
TEST_P(Loss, ASupervisorKilledBetweenCellsTakesItsWorkerAlongAndIsReported) {
  cell("x = 1");
  const auto pids = kernel_pids();
  stop_host();
  aside("os.kill(" + pids + "[1], 9)");
  wait_until_gone(pids);
  const auto next = cell("'x' in globals()");
  EXPECT_TRUE(has(next, fresh_kernel));
  EXPECT_TRUE(lost(next, "unknown"));
}

TEST_P(Loss, ADeathInACellIsReportedAtOnceWithItsCauseAndItsOutput) {
  const std::vector<std::array<std::string, 3>> deaths{
      {"os.kill(os.getpid(), 9)", "signal", "SIGKILL"},
      {"import ctypes; ctypes.string_at(0)", "signal", "SIGSEGV"},
      {"os._exit(7)", "exit", "7"}};
  for (const auto& [code, cause, detail] : deaths) {
    const auto died = cell("x = 1; print('pre'); " + code, {{"timeout", 600}});
    EXPECT_TRUE(has(died, R"("status": "error", "error_code": "kernel_died", "ran": "yes",
                             "kernel": {"ended": true})"));
    EXPECT_TRUE(lost(died, cause));
    EXPECT_THAT(died.value("output", ""), ::testing::StartsWith("pre\n"));
    EXPECT_THAT(died["kernel"].value("note", ""), HasSubstr(detail));
    expect_clean_start();
  }
}

TEST_P(Loss, ASupervisorKilledInACellEndsThatCell) {
  const auto pids = kernel_pids();
  const auto running = begin("x = 1\n" + hold);
  aside("os.kill(" + pids + "[1], 9)");
  EXPECT_TRUE(has(result(running), R"("error_code": "kernel_died", "ran": "yes", "output": "held\n",
                                      "kernel": {"ended": true, "state_lost": true})"));
  expect_clean_start();
}

TEST_P(Loss, ATimeoutKillsTheKernelAndAllItsDescendantsAndKeepsTheOutput) {
  const auto grandchild = cell(R"(import signal; x = 1
signal.signal(signal.SIGTERM, signal.SIG_IGN)
int(subprocess.Popen(['sh', '-c', 'sleep 300 & echo $!'], start_new_session=True,
                     stdout=subprocess.PIPE).stdout.readline()))");
  const auto pids = kernel_pids() + "+[" + grandchild.value("value", "") + "]";
  const auto late = cell("print('before'); time.sleep(300)", {{"timeout", 1}});
  EXPECT_TRUE(has(late, R"("status": "timeout", "error_code": "timeout", "output": "before\n",
                           "kernel": {"ended": true})"));
  EXPECT_TRUE(lost(late, "timeout"));
  wait_until_gone(pids);
  expect_clean_start();
}

TEST_P(Loss, ACellThatHoldsTheInterpreterIsKilledAtItsTimeout) {
  const auto late = cell("x = 9; x ** x ** x", {{"timeout", 0.5}});
  EXPECT_TRUE(lost(late, "timeout"));
  EXPECT_THAT(late["kernel"].value("note", ""), HasSubstr("killed"));
}

TEST_P(Loss, ACellThatSwallowsTheInterruptIsKilledAfterAGivenGraceAndThatIsSaid) {
  flags["--interrupt-grace"] = "0.2";
  const auto running = begin(R"(x = 1
while True:
    try: print('again', flush=True); time.sleep(300)
    except KeyboardInterrupt: pass)");
  host().call("interrupt", {{"session", "a"}});
  const auto killed = result(running);
  EXPECT_TRUE(has(killed, R"("status": "interrupted", "kernel": {"ended": true})"));
  EXPECT_TRUE(lost(killed, "interrupt"));
  expect_clean_start();
}

TEST_P(Loss, AnIdleKernelExitsByItselfWithOrWithoutAHost) {
  flags["--idle-timeout"] = "0.3";
  for (const bool host_stays : {true, false}) {
    const auto pids = cell("x = 1; [os.getpid(), os.getppid()]", {{"reset", true}}).at("value");
    if (!host_stays) {
      stop_host();
    }
    wait_until_gone(pids);
    const auto next = cell("'x' in globals()");
    EXPECT_TRUE(has(next, fresh_kernel));
    EXPECT_TRUE(lost(next, "idle"));
  }
}

TEST_P(Loss, ACellThatRunsPastTheIdleLimitIsNotIdle) {
  flags["--idle-timeout"] = "2";
  const auto slow = send("x = 1; time.sleep(2.3)");
  const auto next = send("x");
  EXPECT_TRUE(has(result(slow), R"("status": "success")"));
  EXPECT_TRUE(kept(result(next), "1"));
}

TEST_P(Loss, TheLeastRecentlyUsedKernelIsEvictedAndItsOwnerIsTold) {
  flags["--max-kernels"] = "2";
  cell("x = 2", {{"session", "b"}});
  const auto pids = cell("x = 1; [os.getpid(), os.getppid()]").at("value");
  cell("x", {{"session", "b"}});
  cell("x = 3", {{"session", "c"}});
  wait_until_gone(pids);
  EXPECT_TRUE(kept(cell("x", {{"session", "b"}}), "2"));
  const auto next = cell("'x' in globals()");
  EXPECT_TRUE(has(next, fresh_kernel));
  EXPECT_TRUE(lost(next, "evicted"));
}

TEST_P(Loss, AKernelWhoseDirectoryWasRemovedIsKeptOrReportedButNeverSilentlyReplaced) {
  cell("x = 1");
  stop_host();
  aside("import shutil; shutil.rmtree('kernels')");
  const auto next = cell("globals().get('x', 0)");
  EXPECT_TRUE(kept(next, "1") || has(next, R"("value": "0", "kernel": {"state_lost": true})"))
      << next;
}

} // namespace
} // namespace holdfast::testing
