#include "protocol/base/limits.hpp"
#include "tests/integration/end_to_end/host_fixture.hpp"

#include <csignal>
#include <thread>

namespace holdfast::testing {
namespace {

/// `HOLDFAST_FULL_SIZE=1` runs these at the sizes that docs/replay.md gives, which takes minutes.
const bool full_size = is_switched_on("HOLDFAST_FULL_SIZE");

/// Random, so that ssh could not compress it.
std::string printing(std::size_t bytes) {
  return "print(os.urandom(" + std::to_string(bytes / 2) + ").hex(), end='')\n";
}

/// In the trace of hosts that have exited.
int count_events(const rigs::Scratch& scratch, const std::string& event) {
  const auto trace = scratch.path() / "state/traces/trace.jsonl";
  return std::stoi(rigs::run({"grep", "-c", '"' + event + '"', trace}).output);
}

class SlowLink : public HostTest {
protected:
  /// Each session prints `bytes` at once. The small sizes come with a short `connect_timeout`, so
  /// that there too the output takes several times as long as a link may be silent.
  void expect_all_to_arrive(std::size_t sessions, std::size_t bytes, std::size_t rate) {
    if (!full_size) {
      flags["--connect-timeout"] = "6";
    }
    flags["--on-unreachable"] = "abandon";
    const auto owner = [](std::size_t number) { return Json{{"session", std::to_string(number)}}; };
    for (std::size_t number = 0; number < sessions; ++number) {
      // On `files`, the last of the runner's packs goes with a kernel's second cell.
      cell("x = 0", owner(number));
      cell("x = 1", owner(number));
    }
    network().throttle(rate);
    std::vector<RequestId> cells;
    while (cells.size() < sessions) {
      cells.push_back(send(printing(bytes), owner(cells.size())));
    }
    for (const RequestId id : cells) {
      // The call has its own bound, which may be longer than a test usually waits.
      while (!host().has_response(id) && host().pump(std::chrono::seconds{1})) {
      }
      EXPECT_TRUE(has(result(id), R"("status": "success", "kernel": {"state_lost": false},
                                     "stdout_bytes_total": )" +
                                      std::to_string(bytes)));
    }
    network().throttle(0);
    for (std::size_t number = 0; number < sessions; ++number) {
      EXPECT_TRUE(kept(cell("x", owner(number)), "1"));
    }
    stop_host();
    EXPECT_EQ(count_events(scratch, "link_broken"), 0);
  }
};
HOLDFAST_INSTANTIATE_AT(SlowLink, Place::ssh);

TEST_P(SlowLink, SessionsThatShareItAllGetTheirOutput) {
  expect_all_to_arrive(8, full_size ? 300'000 : 40'000, 50'000);
}

// At the small size, even one of ssh's packets takes longer than a link may be silent.
TEST_P(SlowLink, AFrameThatTakesLongerThanASilenceArrives) {
  expect_all_to_arrive(1, full_size ? 200'000 : 30'000, 8'000);
}

HOLDFAST_TEST_AT(StoppedHost, Place::local, Place::ssh);

TEST_P(StoppedHost, GetsItsCellsResultAfterTheCallsBoundHasPassed) {
  const std::chrono::seconds connect_timeout{full_size ? 15 : 3};
  const std::chrono::seconds timeout{full_size ? 30 : 4};
  flags["--connect-timeout"] = std::to_string(connect_timeout.count());
  flags["--on-unreachable"] = "abandon";
  cell("x = 1");
  const auto running = begin(hold + printing(200'000), {{"timeout", timeout.count()}});
  ::kill(host().pid(), SIGSTOP);
  release();
  // The passing of time is the fault here, so there is no event to wait for.
  std::this_thread::sleep_for(connect_timeout + timeout + limits::deadline_slack);
  ::kill(host().pid(), SIGCONT);
  EXPECT_TRUE(has(result(running), R"("status": "success", "stdout_bytes_total": 200005,
                                      "kernel": {"state_lost": false})"));
  EXPECT_TRUE(kept(cell("x"), "1"));
}

HOLDFAST_TEST_AT(JobStep, Place::local);

TEST_P(JobStep, KernelsThatDieWithTheirCommandAreTriedTwiceAtMost) {
  // As Slurm does, this kills all that a command has started when the command ends.
  flags["--backend"] = "cmd:" + far_script("step", R"(
import ctypes, os, subprocess, sys
ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER
code = subprocess.call(sys.argv[1:])
while left := subprocess.run(['pgrep', '-P', str(os.getpid())], capture_output=True).stdout.split():
    for pid in map(int, left):
        os.kill(pid, 9)
        os.waitpid(pid, 0)
sys.exit(code)
)");
  const auto answer = cell("open('runs', 'a').write('x'); 6 * 7");
  EXPECT_TRUE(has(answer, R"("status": "success", "value": "42")"));
  // On a stream, the command that starts the kernel stays open.
  const bool on_files = std::string_view(GetParam().wire) == "files";
  EXPECT_EQ(answer["kernel"]["mode"], on_files ? "per_call" : "session");
  EXPECT_EQ(answer["kernel"].value("note", "").find("command") != std::string::npos, on_files)
      << answer;
  stop_host();
  EXPECT_EQ(rigs::read_file(work + "/runs"), "x");
  EXPECT_EQ(count_events(scratch, "kernel_started"), on_files ? 2 : 1);
}

} // namespace
} // namespace holdfast::testing
