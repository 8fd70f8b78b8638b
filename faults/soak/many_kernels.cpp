#include "faults/soak/footprint.hpp"
#include "faults/soak/parts.hpp"
#include "faults/soak/testbed.hpp"
#include "protocol/model/limits.hpp"

#include <list>

namespace holdfast::soak {
namespace {

struct Cost {
  double seconds = 0;
  Footprint all;
  Footprint host;
};

/// Each is named by its number.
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

/// Adds hosts one after another, and starts `each` kernels at once on each.
Cost fill(std::list<Testbed>& testbeds, BackendKind backend, std::size_t hosts, std::size_t each,
          Findings& findings) {
  Cost cost;
  Answers answers;
  while (testbeds.size() < hosts) {
    Testbed& testbed =
        testbeds.emplace_back(backend, Argv{"--max-kernels=" + std::to_string(each)});
    const Footprint empty = footprint_of({testbed.host()});
    const Stopwatch stopwatch;
    ask_all(
        testbed, each, [](const std::string& name) { return "me = " + name + "; me"; }, answers);
    cost.seconds += stopwatch.seconds();
    add_growth(cost.all, empty, footprint_of(testbed.processes()));
    add_growth(cost.host, empty, footprint_of({testbed.host()}));
  }
  answers.report(findings, "kernels answer that start " + std::to_string(each) + " at once");
  const auto count = static_cast<double>(hosts * each);
  findings.note("each took " + amount(cost.seconds * 1e3 / count, "ms") + ", " +
                amount(cost.all.cpu_seconds * 1e3 / count, "ms") + " of CPU and " +
                amount(cost.all.megabytes / count, "MB") + "; of that in the host, " +
                amount(cost.host.cpu_seconds * 1e3 / count, "ms") + " and " +
                amount(cost.host.megabytes * 1e3 / count, "kB") + ", with " +
                std::to_string(cost.host.descriptors / (hosts * each)) + " descriptors");
  return cost;
}

Cost on_one_host(BackendKind backend, std::size_t count, const Plan& plan, Findings& findings) {
  std::list<Testbed> testbeds;
  const Cost cost = fill(testbeds, backend, 1, count, findings);
  Testbed& testbed = testbeds.front();

  // For this long, only heartbeats keep a link from being given up.
  const double quiet = plan.brief ? 0 : to_seconds(2 * limits::longest_stall);
  const std::string code = "import time; time.sleep(" + std::to_string(quiet) + "); me";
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
  return cost;
}

} // namespace

void many_kernels(BackendKind backend, const Plan& plan, Findings& findings) {
  if (plan.brief) {
    // More than a default sshd takes at once, of connections or of sessions on one.
    on_one_host(backend, 24, plan, findings);
    return;
  }
  const std::size_t most = backend == BackendKind::ssh ? 100 : 500;
  const Cost many = on_one_host(backend, most, plan, findings);
  // As many kernels in all. On a virtual machine, any process starts more slowly once it needs
  // memory that has not been in use.
  constexpr std::size_t hosts = 10;
  std::list<Testbed> testbeds;
  const Cost few = fill(testbeds, backend, hosts, most / hosts, findings);
  const auto compare = [&](const std::string& what, double ratio, double noise) {
    findings.check_figure(ratio <= noise, what + " per kernel does not grow",
                          amount(ratio, "times") + " as much with " + std::to_string(most) +
                              " as with " + std::to_string(most / hosts));
  };
  compare("time", many.seconds / few.seconds, 1.5);
  compare("CPU time", many.all.cpu_seconds / few.all.cpu_seconds, 1.25);
  compare("memory", many.all.megabytes / few.all.megabytes, 1.1);
  // The host is a small part of the whole, where its growth would go unseen.
  compare("the host's CPU time", many.host.cpu_seconds / few.host.cpu_seconds, 1.5);
  compare("the host's memory", many.host.megabytes / few.host.megabytes, 1.1);
}

} // namespace holdfast::soak
