#include "faults/soak/footprint.hpp"
#include "faults/soak/parts.hpp"
#include "faults/soak/testbed.hpp"

#include <sys/resource.h>

namespace holdfast::soak {
namespace {

/// How many consecutive limits to try. It is more than the descriptors that starting a kernel
/// needs, so every call that opens one gets to fail.
constexpr std::size_t limits_tried = 8;

struct Verdicts {
  Answers started;
  Answers kept;
  Answers retried;
  std::size_t hosts_that_ran_out = 0;
  std::string refusal;
  std::vector<std::string> close_problems;
};

bool is_clear_refusal(const Result& result) {
  return result.ran == Ran::no && !result.kernel.state_lost &&
         result.error.find("out of file descriptors") != std::string::npos;
}

Cell first_cell(const std::string& session) {
  return {session, "me = " + session + "; me"};
}

void run_out(std::size_t room, Verdicts& verdicts) {
  Testbed testbed(BackendKind::local, {"--max-kernels=1000"});
  std::vector<std::string> served{"0"};
  const Result first = testbed.run(first_cell(served.front()));
  verdicts.started.add(gives(first, served.front()), first);
  const rlim_t most = footprint_of({testbed.host()}).descriptors + room;
  const rlimit limit{most, most};
  checked(::prlimit(testbed.host(), RLIMIT_NOFILE, &limit, nullptr));

  std::map<std::string, Testbed::Request> requests;
  for (std::size_t number = 1; number <= 1 + room / 4; ++number) {
    requests[std::to_string(number)] = testbed.send(first_cell(std::to_string(number)));
  }
  std::vector<std::string> refused;
  for (const auto& [session, request] : requests) {
    const Result result = testbed.result(request);
    verdicts.started.add(gives(result, session) || is_clear_refusal(result), result);
    (result.ran == Ran::no ? refused : served).push_back(session);
    verdicts.refusal = result.ran == Ran::no ? result.error : verdicts.refusal;
  }
  verdicts.hosts_that_ran_out += refused.empty() ? 0 : 1;

  for (const std::string& session : served) {
    const Result result = testbed.run({session, "me"});
    verdicts.kept.add(gives(result, session), result);
  }
  for (const std::string& session : served) {
    for (const std::string& problem : testbed.close({session})) {
      verdicts.close_problems.push_back(problem);
    }
  }
  for (const std::string& session : refused) {
    const Result result = testbed.run(first_cell(session));
    verdicts.retried.add(gives(result, session), result);
    testbed.close({session});
  }
}

} // namespace

void few_descriptors(const Plan& plan, Findings& findings) {
  const std::size_t least_room = plan.brief ? 4 : 100;
  Verdicts verdicts;
  for (std::size_t room = least_room; room < least_room + limits_tried; ++room) {
    run_out(room, verdicts);
  }
  findings.check(verdicts.hosts_that_ran_out == limits_tried,
                 "hosts with a low limit run out: " + std::to_string(verdicts.hosts_that_ran_out) +
                     " of " + std::to_string(limits_tried));
  findings.note(verdicts.refusal);
  verdicts.started.report(findings, "a first cell runs, or says that it did not and why");
  verdicts.kept.report(findings, "the kernels that started go on, with their state");
  findings.check(verdicts.close_problems.empty(),
                 "they can be closed" +
                     (verdicts.close_problems.empty() ? "" : ": " + verdicts.close_problems[0]));
  verdicts.retried.report(findings, "the refused cells run after that");
}

} // namespace holdfast::soak
