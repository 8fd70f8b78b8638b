#include "faults/soak/footprint.hpp"
#include "faults/soak/parts.hpp"
#include "faults/soak/testbed.hpp"
#include "protocol/base/limits.hpp"

#include <future>

namespace holdfast::soak {
namespace {

/// What it cost to start some kernels.
struct Cost {
  std::size_t kernels = 0;
  Answers answers;
  double seconds = 0;
  Footprint all;
  Footprint host;
};

/// The names of `count` sessions, which are their numbers.
std::vector<std::string> sessions_up_to(std::size_t count) {
  std::vector<std::string> sessions;
  while (sessions.size() < count) {
    sessions.push_back(std::to_string(sessions.size()));
  }
  return sessions;
}

/// Sends each session its code at once. The right value is the session's name.
void ask_all(Testbed& testbed, std::size_t count,
             const std::function<std::string(const std::string&)>& code_for, Answers& answers) {
  const std::vector<std::string> sessions = sessions_up_to(count);
  std::vector<Testbed::Request> requests;
  for (const std::string& session : sessions) {
    requests.push_back(testbed.send({session, code_for(session)}));
  }
  for (std::size_t index = 0; index < count; ++index) {
    const Result result = testbed.result(requests[index]);
    answers.add(gives(result, sessions[index]), result);
  }
}

void add_growth(Footprint& sum, const Footprint& before, const Footprint& after) {
  sum.megabytes += after.megabytes - before.megabytes;
  sum.descriptors += after.descriptors - before.descriptors;
  sum.cpu_seconds += after.cpu_seconds - before.cpu_seconds;
}

Argv room_for(std::size_t kernels) {
  return {"--max-kernels=" + std::to_string(kernels)};
}

void start_at_once(Testbed& testbed, std::size_t count, Cost& cost) {
  const Footprint empty = footprint_of({testbed.host()});
  const Stopwatch stopwatch;
  ask_all(
      testbed, count, [](const std::string& name) { return "me = " + name + "; me"; },
      cost.answers);
  cost.seconds += stopwatch.seconds();
  cost.kernels += count;
  add_growth(cost.all, empty, footprint_of(testbed.processes()));
  add_growth(cost.host, empty, footprint_of({testbed.host()}));
}

Cost start_on_hosts_in_turn(BackendKind backend, std::size_t in_all, std::size_t each) {
  Cost cost;
  while (cost.kernels < in_all) {
    Testbed testbed(backend, room_for(each));
    start_at_once(testbed, each, cost);
  }
  return cost;
}

void report(const Cost& cost, std::size_t at_once, Findings& findings) {
  cost.answers.report(findings, "started " + std::to_string(at_once) + " at once, kernels answer");
  const auto count = static_cast<double>(cost.kernels);
  findings.note("each took " + amount(cost.seconds * 1e3 / count, "ms") + ", " +
                amount(cost.all.cpu_seconds * 1e3 / count, "ms") + " of CPU and " +
                amount(cost.all.megabytes / count, "MB") + "; of that in the host, " +
                amount(cost.host.cpu_seconds * 1e3 / count, "ms") + " and " +
                amount(cost.host.megabytes * 1e3 / count, "kB") + ", with " +
                std::to_string(cost.host.descriptors / cost.kernels) + " descriptors");
}

void check_no_growth(const Cost& few, const Cost& many, Findings& findings) {
  const auto compare = [&](const std::string& what, double ratio, double noise) {
    findings.check_figure(ratio <= noise, what + " per kernel does not grow",
                          amount(ratio, "times") + " as much on the crowded host");
  };
  compare("time", many.seconds / few.seconds, 1.5);
  compare("CPU time", many.all.cpu_seconds / few.all.cpu_seconds, 1.25);
  compare("memory", many.all.megabytes / few.all.megabytes, 1.1);
  // The host is a small part of the whole, where its growth would go unseen.
  compare("the host's CPU time", many.host.cpu_seconds / few.host.cpu_seconds, 1.5);
  compare("the host's memory", many.host.megabytes / few.host.megabytes, 1.1);
}

void use_and_close(Testbed& testbed, std::size_t count, const Plan& plan, Findings& findings) {
  // The cells sleep long enough that only heartbeats keep their links from being given up.
  const double quiet = plan.brief ? 0 : to_seconds(2 * limits::longest_stall);
  std::string code = "import time; time.sleep(" + std::to_string(quiet) + "); me";
  Answers answers;
  ask_all(
      testbed, count, [&](const std::string& /*name*/) { return code; }, answers);
  answers.report(findings, "all run another cell at once, with their own state");

  const auto problems = testbed.close(sessions_up_to(count));
  findings.check(problems.empty(),
                 "all close at once" + (problems.empty() ? "" : ": " + problems.front()));
  testbed.stop_host();
  rigs::wait_until("no process is left", [&] { return testbed.processes().empty(); });
  findings.check(std::filesystem::is_empty(testbed.kernels()), "no process or directory is left");
}

} // namespace

void many_kernels(BackendKind backend, const Plan& plan, Findings& findings) {
  // Even the brief run needs more connections and sessions than a default sshd allows.
  const std::size_t most = plan.brief ? 24 : backend == BackendKind::ssh ? 100 : 500;
  Testbed crowded(backend, room_for(most));
  // The baseline runs at the same time, because a machine's speed drifts. A virtual one slows down
  // when it first touches memory.
  auto baseline =
      plan.brief ? std::future<Cost>{}
                 : std::async(std::launch::async, start_on_hosts_in_turn, backend, most, most / 10);
  Cost many;
  start_at_once(crowded, most, many);
  report(many, most, findings);
  if (baseline.valid()) {
    const Cost few = baseline.get();
    report(few, most / 10, findings);
    check_no_growth(few, many, findings);
  }
  use_and_close(crowded, most, plan, findings);
}

} // namespace holdfast::soak
