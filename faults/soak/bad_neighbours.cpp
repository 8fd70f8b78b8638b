#include "faults/soak/parts.hpp"
#include "faults/soak/testbed.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>
#include <csignal>

namespace holdfast::soak {
namespace {

using namespace std::chrono_literals;

constexpr Duration timeout = 200ms;
/// Enough rounds to outlast the silence after which a neighbour's link is given up.
constexpr std::size_t full_rounds = 50;
/// A fifth of what `no_hang` allows.
constexpr Duration allowed_delay = 1s;
/// A cell that prints as much as a kernel will send for one cell.
constexpr const char* flood = "print(('x' * 99 + '\\n') * 50_000, end='')";

/// A session that measures whether its deadlines are kept. Its cells read the clock themselves, so
/// the times hold even while its caller reads nothing.
class TimedSession {
public:
  TimedSession(Testbed& testbed, const Plan& plan)
      : testbed_(testbed), rounds_(plan.brief ? 1 : full_rounds) {
    testbed_.run({name, "import os, time; began = time.monotonic()"});
  }

  /// Queues cells that time out, each followed by one that tells how late its turn came.
  void queue_deadlines() {
    for (std::size_t round = 0; round < rounds_; ++round) {
      const auto sleeper =
          testbed_.send({name, "began = time.monotonic(); time.sleep(600)", timeout});
      requests_.emplace_back(sleeper, testbed_.send({name, "time.monotonic() - began"}));
    }
  }

  void report(const std::string& situation, Findings& findings) {
    Answers answers;
    std::vector<double> delays;
    for (const auto& [sleeper, clock] : std::exchange(requests_, {})) {
      const Result stopped = testbed_.result(sleeper);
      const Result next = testbed_.result(clock);
      answers.add(stopped.status == Status::timeout && !stopped.kernel.state_lost, stopped);
      answers.add(next.status == Status::success && next.kernel.reused, next);
      delays.push_back(std::max(0.0, std::stod(next.value.value_or("0")) - to_seconds(timeout)));
    }
    answers.report(findings, situation + ", cells time out and the next ones run");
    std::ranges::sort(delays);
    findings.check_figure(delays.back() <= to_seconds(allowed_delay), "they are on time",
                          "a median of " + amount(delays[delays.size() / 2] * 1e3, "ms") +
                              " after the deadline, and at most " +
                              amount(delays.back() * 1e3, "ms"));
  }

  static constexpr const char* name = "bystander";

private:
  Testbed& testbed_;
  std::size_t rounds_;
  std::vector<std::pair<Testbed::Request, Testbed::Request>> requests_;
};

/// `trouble` is the neighbour's last request, which the timed session must not have to wait for.
void time_beside(Testbed& testbed, TimedSession& timed, const std::string& situation,
                 Testbed::Request trouble, Findings& findings) {
  timed.queue_deadlines();
  timed.report(situation, findings);
  findings.check(!testbed.answered(trouble), "the neighbour is still at it");
  testbed.close({"neighbour"});
}

void beside_output(Testbed& testbed, TimedSession& timed, Findings& findings) {
  Testbed::Request last = 0;
  for (std::size_t cell = 0; cell < limits::queued_cells; ++cell) {
    last = testbed.send({.session = "neighbour", .code = flood, .stream = true});
  }
  testbed.read_until("the flood has begun", [&] { return testbed.streamed_bytes() > 0; });
  time_beside(testbed, timed, "beside a flood of output", last, findings);
  findings.note("it streamed " + amount(static_cast<double>(testbed.streamed_bytes()) / 1e6, "MB"));
}

void beside_tool_calls(Testbed& testbed, TimedSession& timed, Findings& findings) {
  const auto calls = testbed.send({.session = "neighbour",
                                   .code = R"(
import holdfast_tools, threading
def call():
    while True: holdfast_tools.echo(text='x' * 1000)
for _ in range(15): threading.Thread(target=call).start()
call())",
                                   .tools = true});
  testbed.read_until("the flood has begun", [&] { return testbed.tool_calls() > 0; });
  time_beside(testbed, timed, "beside a flood of tool calls", calls, findings);
  findings.note("it made " + std::to_string(testbed.tool_calls()) + " calls");
}

void beside_frozen_kernel(Testbed& testbed, TimedSession& timed, Findings& findings) {
  const Result frozen = testbed.run({"neighbour", "import os; os.getppid()"});
  const pid_t supervisor = std::stoi(frozen.value.value());
  checked(::kill(supervisor, SIGSTOP));
  // This cell is larger than the pipes and an ssh channel hold, so the host can't finish sending
  // it.
  const auto stuck = testbed.send({"neighbour", '#' + std::string(4 * limits::mib, ' ')});
  timed.queue_deadlines();
  timed.report("beside a frozen kernel", findings);
  findings.check(!testbed.answered(stuck), "the neighbour is still waiting");
  checked(::kill(supervisor, SIGCONT));
  testbed.close({"neighbour"});
}

void beside_silent_backend(Testbed& testbed, TimedSession& timed, Findings& findings) {
  const auto stuck =
      testbed.send({.session = "neighbour", .code = "1", .backend = "cmd:sh -c 'exec sleep 600'"});
  time_beside(testbed, timed, "beside a backend that never answers", stuck, findings);
}

void with_deaf_caller(Testbed& testbed, TimedSession& timed, Findings& findings) {
  // Hold the neighbour's cells back until all are sent, because sending also reads from the host.
  testbed.send(
      {"neighbour", "import os, time\nwhile not os.path.exists('sent'): time.sleep(0.01)"});
  // Exceed both bounds on unread bytes. Streamed output may be dropped but results never are, so
  // the results are made large.
  constexpr std::size_t result_bytes = 2 * limits::mib;
  std::vector<Testbed::Request> floods;
  while (floods.size() * result_bytes <= limits::reading_backlog_bytes) {
    floods.push_back(testbed.send(
        {.session = "neighbour",
         .code = "print('x ' * 500_000); type('Plot', (), {'_repr_html_': lambda _: 'x ' * " +
                 std::to_string(result_bytes / 2) + "})()",
         .stream = true}));
  }
  testbed.send({"neighbour", "open('flooded', 'w').close()"});
  testbed.send({TimedSession::name, "while not os.path.exists('flooded'): time.sleep(0.01)"});
  timed.queue_deadlines();
  testbed.send({TimedSession::name, "open('done', 'w').close()"});
  rigs::write_file(testbed.folder() / "sent", {});
  rigs::wait_until("the bystander is done, with nothing read",
                   [&] { return std::filesystem::exists(testbed.folder() / "done"); });
  timed.report("while the caller reads nothing", findings);
  Answers kept;
  const std::size_t read_before = testbed.result_bytes();
  for (const Testbed::Request request : floods) {
    const Result result = testbed.result(request);
    kept.add(result.status == Status::success, result);
  }
  kept.report(findings, "the unread results are all there");
  findings.check(testbed.result_bytes() - read_before > limits::reading_backlog_bytes,
                 "they were enough to stop the host from reading");
}

} // namespace

void bad_neighbours(BackendKind backend, const Plan& plan, Findings& findings) {
  // The neighbour's waits must outlast the timed session's cells, however slow the machine.
  Testbed testbed(backend, {"--connect-timeout=120", "--reconnect-grace=120"});
  TimedSession timed(testbed, plan);
  timed.queue_deadlines();
  timed.report("alone", findings);
  beside_output(testbed, timed, findings);
  beside_tool_calls(testbed, timed, findings);
  beside_frozen_kernel(testbed, timed, findings);
  beside_silent_backend(testbed, timed, findings);
  with_deaf_caller(testbed, timed, findings);
}

} // namespace holdfast::soak
