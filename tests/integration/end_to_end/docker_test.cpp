#include "tests/integration/end_to_end/host_fixture.hpp"

namespace holdfast::testing {
namespace {

HOLDFAST_TEST_AT(Docker, Place::docker);

TEST_P(Docker, ARestartBetweenCellsIsReportedAndWhoeverHasTheOldPidsIsUntouched) {
  const auto& container = use_container();
  aside("for _ in range(40): os.system(':')");
  const auto pids = cell("x = 1; [os.getpid(), os.getppid()]").at("value").get<std::string>();
  container.restart();
  aside("while os.posix_spawn('/bin/sleep', ['sleep', '300'], {}, file_actions=["
        "(os.POSIX_SPAWN_CLOSE, fd) for fd in (1, 2)]) < max(" +
        pids + "): pass");

  const auto next = cell("[open(f'/proc/{pid}/cmdline').read(5) for pid in " + pids + "]");
  EXPECT_TRUE(lost(next, "restart"));
  EXPECT_TRUE(has(next, R"("value": "['sleep', 'sleep']")"));
  EXPECT_TRUE(kept(cell("'x' in globals()"), "False"));
}

TEST_P(Docker, ARestartInACellEndsItAlsoWhereTheFilesDoNotSurvive) {
  const auto& container = use_container({.read_only = true});
  const auto running = begin("x = 1\n" + hold);
  container.restart();
  const auto answer = result(running);
  EXPECT_TRUE(has(answer, R"("error_code": "kernel_died", "ran": "yes", "output": "held\n")"));
  EXPECT_TRUE(lost(answer, "restart"));
  expect_clean_start();
}

TEST_P(Docker, RunningOutOfMemoryIsNamedAsTheCause) {
  use_container({.memory = "64m"});
  const auto answer = cell("x = []\nwhile True: x.append(b'x' * 1_000_000)");
  EXPECT_TRUE(has(answer, R"("error_code": "kernel_died")"));
  EXPECT_TRUE(lost(answer, "oom"));
  expect_clean_start();
  EXPECT_TRUE(lost(cell("os.kill(os.getpid(), 9)"), "signal"));
}

TEST_P(Docker, AShortPauseLosesNothingAndALongOneIsUnreachable) {
  const auto& container = use_container();
  const auto first = begin("x = 1\n" + hold);
  container.pause(host().pid());
  container.unpause();
  release();
  EXPECT_TRUE(has(result(first), R"("status": "success", "output": "held\n")"));

  stop_host();
  flags["--reconnect-grace"] = "1";
  flags["--on-unreachable"] = "abandon";
  const auto second = begin("print('in', flush=True); time.sleep(300)");
  container.pause(host().pid());
  const auto answer = result(second);
  EXPECT_TRUE(lost(answer, "unreachable"));
  EXPECT_THAT(answer.value("error", ""), HasSubstr("paused"));
  container.unpause();
  expect_clean_start();
}

TEST_P(Docker, ARemovedContainerGivesAClearErrorAndNothingRunsElsewhere) {
  const auto& container = use_container();
  cell("x = 1");
  container.remove();
  const auto observer = scratch.path() / "ran";
  for (const bool first : {true, false}) {
    const auto answer = cell("open('" + observer.string() + "', 'w')");
    EXPECT_TRUE(has(answer, R"("status": "error", "error_code": "unreachable", "ran": "no")"));
    EXPECT_THAT(answer.value("error", ""), HasSubstr("No such container"));
    EXPECT_EQ(answer["kernel"]["state_lost"], first) << answer;
  }
  EXPECT_FALSE(std::filesystem::exists(observer));
}

TEST_P(Docker, AFullTmpIsPassedOverAndADiskThatFillsLaterKeepsTheState) {
  use_container({.tmpfs = "/tmp:size=1m"});
  const std::string fill =
      "try: open('/tmp/fill', 'wb', 0).writelines(iter(lambda: b'x' * 4096, 0))\n"
      "except OSError as error: print(error.errno)";
  EXPECT_TRUE(has(cell("x = 1\n" + fill), R"("output": "28\n")"));
  EXPECT_TRUE(kept(cell("x"), "1"));
  cell("x = 2", {{"session", "b"}});
  EXPECT_TRUE(kept(cell("x", {{"session", "b"}}), "2"));
}

TEST_P(Docker, WithNothingWritableAtAllACellRunsPerCall) {
  use_container({.read_only = true, .without_dev_shm = true});
  EXPECT_TRUE(has(cell("6 * 7"), R"("value": "42", "kernel": {"mode": "per_call"})"));
}

} // namespace
} // namespace holdfast::testing
