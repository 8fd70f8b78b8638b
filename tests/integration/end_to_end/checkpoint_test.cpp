#include "tests/integration/end_to_end/host_fixture.hpp"

namespace holdfast::testing {
namespace {

class Checkpoints : public HostTest {
protected:
  void SetUp() override {
    HostTest::SetUp();
    flags["--checkpoint"] = "auto";
    flags["--checkpoint-dir"] = work + "/checkpoints";
  }

  /// A kernel saves before SIGTERM ends it, so the checkpoint is of its last cell.
  void end_kernel_in_order() {
    const auto pids = kernel_pids();
    aside("os.kill(" + pids + "[1], 15)");
    wait_until_gone(pids);
  }

  std::string checkpoint_count() { return aside("print(len(os.listdir('checkpoints')), end='')"); }
};

HOLDFAST_INSTANTIATE_AT(Checkpoints, Place::local, Place::ssh, Place::docker, Place::k8s,
                        Place::slurm);

const std::string definitions = R"(rows = [1, 2]; alias = rows
class Tally:
    def total(self): return sum(rows)
tally = Tally())";
const std::string use_of_definitions = "alias.append(3); tally.total()";

TEST_P(Checkpoints, VariablesComeBackAfterATimeoutACrashAndAForcedInterrupt) {
  const std::vector<std::pair<std::string, std::function<Json()>>> endings{
      {"timeout",
       [&] {
         return cell("rows.clear(); time.sleep(300)", {{"timeout", 0.3}});
       }},
      {"exit", [&] { return cell("rows.clear(); os._exit(3)"); }},
      {"interrupt", [&] {
         const auto running = begin("rows.clear()\n" + hold);
         host().call("interrupt", {{"session", "a"}, {"force", true}});
         return result(running);
       }}};
  for (const auto& [cause, end_kernel] : endings) {
    cell(definitions + "\nimport socket; line = socket.socket(socket.AF_UNIX)", {{"reset", true}});
    EXPECT_TRUE(lost(end_kernel(), cause));
    const auto next = cell(use_of_definitions);
    EXPECT_TRUE(has(next, R"("value": "6", "kernel": {"state_lost": false, "reused": false,
                             "restored": {"cell": 1, "cells_missed": 0}})"));
    EXPECT_THAT(next["kernel"].value("note", ""), HasSubstr("`line`"));
    EXPECT_FALSE(cell("1")["kernel"].contains("restored"));
  }
}

TEST_P(Checkpoints, VariablesComeBackAfterAnIdleExitWithNoHostAndAfterAnEviction) {
  flags["--idle-timeout"] = "0.3";
  const auto pids = cell(definitions + "\n[os.getpid(), os.getppid()]").at("value");
  stop_host();
  wait_until_gone(pids);
  flags["--idle-timeout"] = "300";
  flags["--max-kernels"] = "1";
  const auto woken = cell(use_of_definitions);
  EXPECT_TRUE(lost(woken, "idle"));
  EXPECT_TRUE(has(woken, R"("value": "6")"));

  cell("1", {{"session", "b"}});
  const auto returned = cell(use_of_definitions);
  EXPECT_TRUE(lost(returned, "evicted"));
  EXPECT_TRUE(has(returned, R"("value": "9", "kernel": {"restored": {"cells_missed": 0}})"));
}

TEST_P(Checkpoints, CellsDoNotRunOnStaleValuesUntilAResultHasSaidSo) {
  cell("x = 1");
  end_kernel_in_order();
  // This save can't end, and the kernel's death takes it along.
  cell(R"(class Stuck:
    def __reduce__(self): open('saver', 'w').write(str(os.getpid())); os.rename('saver', 'saving'); time.sleep(300)
x = 2; stuck = Stuck(); open('worker', 'w').write(str(os.getpid())))");
  wait_for_file("saving");
  aside(R"(saver = open('saving').read()
parent = open(f'/proc/{saver}/stat').read().rpartition(')')[2].split()[1]
for pid in (parent, saver, open('worker').read()):
    try: os.kill(int(pid), 9)
    except ProcessLookupError: pass)");
  wait_until_gone("[int(open('worker').read())]");
  const auto first = send("open('ran', 'w')");
  const auto second = send("open('ran', 'w')");
  EXPECT_TRUE(has(result(first), R"("error_code": "restored_stale", "ran": "no",
      "kernel": {"state_lost": true, "restored": {"cell": 2, "cells_missed": 1}})"));
  EXPECT_TRUE(has(result(second), R"("error_code": "restored_stale", "ran": "no")"));
  EXPECT_TRUE(has(cell("x, os.path.exists('ran')"), R"j("value": "(1, False)")j"));
}

TEST_P(Checkpoints, ACheckpointThatKillsItsLoaderCostsOnlyThatName) {
  cell(R"(class Fatal:
    def __reduce__(self): return os._exit, (1,)
before = 1; fatal = Fatal(); after = 2)");
  end_kernel_in_order();
  const auto next = cell("before + after");
  EXPECT_TRUE(has(next, R"("value": "3")"));
  EXPECT_THAT(next["kernel"].value("note", ""), HasSubstr("`fatal`"));
}

TEST_P(Checkpoints, AResetAndACloseRemoveTheCheckpointAndAHostWithoutThemStartsClean) {
  cell("x = 1");
  end_kernel_in_order();
  EXPECT_TRUE(has(cell("'x' in globals()", {{"reset", true}}), R"("value": "False")"));
  cell("x = 2");
  end_kernel_in_order();
  EXPECT_EQ(checkpoint_count(), "1");
  host().call("close", {{"session", "a"}});
  EXPECT_EQ(checkpoint_count(), "0");

  cell("x = 3");
  end_kernel_in_order();
  stop_host();
  flags["--checkpoint"] = "off";
  const auto clean = cell("'x' in globals()");
  EXPECT_TRUE(has(clean, R"("value": "False", "kernel": {"state_lost": true})"));
  host().call("close", {{"session", "a"}});
  EXPECT_EQ(checkpoint_count(), "0");
}

TEST_P(Checkpoints, AForkIsACopyAndASavedFileMovesToAnotherBackend) {
  flags["--checkpoint"] = "off";
  cell(definitions);
  host().call("fork", {{"session", "a"}, {"child", "c"}});
  EXPECT_TRUE(has(cell(use_of_definitions, {{"child", "c"}}), R"("value": "6")"));
  EXPECT_TRUE(kept(cell("tally.total()"), "3"));

  const std::string file = scratch.path() / "variables";
  host().call("save", {{"session", "a"}, {"to", file}});
  stop_host();
  flags["--backend"] = "cmd:env";
  flags["--cwd"] = flags["--remote-dir"] = scratch.path();
  host().call("restore", {{"session", "moved"}, {"from", file}});
  EXPECT_TRUE(has(cell(use_of_definitions, {{"session", "moved"}}), R"("value": "6")"));
  host().call("close", {{"session", "moved"}});
}

HOLDFAST_TEST_AT(CheckpointsInAContainer, Place::docker);

TEST_P(CheckpointsInAContainer, VariablesComeBackAfterAnOomKillAndARestart) {
  const auto& container = use_container({.memory = "128m"});
  flags["--checkpoint"] = "auto";
  cell(definitions);
  EXPECT_TRUE(lost(cell("x = []\nwhile True: x.append(b'x' * 1_000_000)"), "oom"));
  EXPECT_TRUE(has(cell("tally.total()"), R"("value": "3")"));

  container.restart();
  auto next = cell("tally.total()");
  EXPECT_TRUE(lost(next, "restart"));
  // The restart may have cut the latest save short.
  next = next.value("error_code", "") == "restored_stale" ? cell("tally.total()") : next;
  EXPECT_TRUE(has(next, R"("value": "3")"));
}

} // namespace
} // namespace holdfast::testing
