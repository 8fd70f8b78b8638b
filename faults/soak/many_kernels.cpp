#include "faults/soak/footprint.hpp"
#include "faults/soak/parts.hpp"
#include "faults/soak/testbed.hpp"
#include "protocol/model/limits.hpp"

namespace holdfast::soak {
namespace {

/// Of one kernel.
struct Cost {
  double seconds = 0;
  Footprint all;
  Footprint host;
};

/// Sends each session its code at once. The right value is the session's name, which is a number.
Answers ask_all(Testbed& testbed, const std::vector<std::string>& sessions,
                const std::function<std::string(const std::string&)>& code_for) {
  std::vector<Testbed::Request> requests;
  for (const std::string& session : sessions) {
    requests.push_back(testbed.send({session, code_for(session)}));
  }
  Answers answers;
  for (std::size_t index = 0; index < sessions.size(); ++index) {
    const Result result = testbed.result(requests[index]);
    answers.add(gives(result, sessions[index]), result);
  }
  return answers;
}

Footprint share_of_one(const Footprint& after, const Footprint& before, std::size_t count) {
  const auto parts = static_cast<double>(count);
  return {(after.megabytes - before.megabytes) / parts,
          (after.descriptors - before.descriptors) / count,
          (after.cpu_seconds - before.cpu_seconds) / parts};
}

void close_all(Testbed& testbed, const std::vector<std::string>& sessions, Findings& findings) {
  const auto problems = testbed.close(sessions);
  findings.check(problems.empty(),
                 "all close at once" + (problems.empty() ? "" : ": " + problems.front()));
  testbed.stop_host();
  rigs::wait_until("no process is left", [&] { return testbed.processes().empty(); });
  findings.check(std::filesystem::is_empty(testbed.kernels()), "no process or directory is left");
}

Cost crowd(BackendKind backend, std::size_t count, const Plan& plan, Findings& findings) {
  Testbed testbed(backend, {"--max-kernels=" + std::to_string(count)});
  std::vector<std::string> sessions;
  while (sessions.size() < count) {
    sessions.push_back(std::to_string(sessions.size()));
  }
  const Footprint empty = footprint_of({testbed.host()});
  const Stopwatch stopwatch;
  ask_all(testbed, sessions, [](const std::string& name) {
    return "me = " + name + "; me";
  }).report(findings, "kernels started at once answer");
  const Cost cost{stopwatch.seconds() / static_cast<double>(count),
                  share_of_one(footprint_of(testbed.processes()), empty, count),
                  share_of_one(footprint_of({testbed.host()}), empty, count)};
  findings.note("each took " + amount(cost.seconds * 1e3, "ms") + ", " +
                amount(cost.all.cpu_seconds * 1e3, "ms") + " of CPU and " +
                amount(cost.all.megabytes, "MB") + "; of that in the host, " +
                amount(cost.host.cpu_seconds * 1e3, "ms") + " and " +
                amount(cost.host.megabytes * 1e3, "kB") + ", with " +
                std::to_string(cost.host.descriptors) + " descriptors");

  // For this long, only heartbeats keep a link from being given up.
  const double quiet = plan.brief ? 0 : to_seconds(2 * limits::longest_stall);
  ask_all(testbed, sessions, [&](const std::string& /*name*/) {
    return "import time; time.sleep(" + std::to_string(quiet) + "); me";
  }).report(findings, "all run another cell at once, with their own state");
  close_all(testbed, sessions, findings);
  return cost;
}

} // namespace

void many_kernels(BackendKind backend, const Plan& plan, Findings& findings) {
  if (plan.brief) {
    // More than a default sshd takes at once, of connections or of sessions on one.
    crowd(backend, 24, plan, findings);
    return;
  }
  const std::size_t most = backend == BackendKind::ssh ? 100 : 500;
  const Cost few = crowd(backend, most / 10, plan, findings);
  const Cost many = crowd(backend, most, plan, findings);
  const auto compare = [&](const std::string& what, double ratio, double noise) {
    findings.check_figure(ratio <= noise, what + " per kernel does not grow",
                          amount(ratio, "times") + " as much with " + std::to_string(most) +
                              " as with " + std::to_string(most / 10));
  };
  compare("time", many.seconds / few.seconds, 1.5);
  compare("CPU time", many.all.cpu_seconds / few.all.cpu_seconds, 1.25);
  compare("memory", many.all.megabytes / few.all.megabytes, 1.1);
  // The host is a small part of the whole, where its growth would go unseen.
  compare("the host's CPU time", many.host.cpu_seconds / few.host.cpu_seconds, 1.5);
  compare("the host's memory", many.host.megabytes / few.host.megabytes, 1.1);
}

} // namespace holdfast::soak
