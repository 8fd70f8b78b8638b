#include "faults/checks/evidence.hpp"

#include <set>

namespace holdfast::faults {
namespace {

/// How a real Python begins its report of an exit handler that ran out of time.
constexpr std::string_view handler_cut_short = "Exception ignored in atexit callback";

std::string_view first_line(std::string_view text) {
  return text.substr(0, text.find('\n'));
}

/// The first lines of all that one owner's cells and jobs printed, as a caller would get them.
using FirstLines = std::set<std::string, std::less<>>;

std::map<Target, FirstLines> first_lines_by_owner(const Truth& truth) {
  std::map<Target, FirstLines> first_lines;
  const auto add = [&](std::size_t space, std::string_view printed) {
    first_lines[truth.namespaces[space].target].emplace(
        first_line(as_delivered(std::string(first_line(printed)))));
  };
  for (const Truth::Run& run : truth.runs) {
    add(run.space, run.printed);
  }
  for (const Truth::Job& job : truth.jobs) {
    add(job.space, job.text);
  }
  for (const Truth::Namespace& space : truth.namespaces) {
    if (space.exit_work != Duration{}) {
      first_lines[space.target].emplace(handler_cut_short);
    }
  }
  return first_lines;
}

void check_results(Evidence& evidence) {
  std::optional<std::map<Target, FirstLines>> first_lines;
  for (const auto& [target, owner] : evidence.owners()) {
    for (const Call* call : owner.results) {
      const CellHistory* subject = evidence.subject_of(*call);
      if (subject != nullptr && subject->call->target != target) {
        evidence.report(call->step, "it got the result of another owner's cell");
      }
      std::string_view line = first_line(call->result->background_output);
      line = line.starts_with(handler_cut_short) ? handler_cut_short : line;
      if (line.empty() || call->result->stdout_truncated) {
        continue;
      }
      if (!first_lines) {
        first_lines = first_lines_by_owner(evidence.truth());
      }
      const FirstLines& own = (*first_lines)[target];
      if (const auto match = own.lower_bound(line);
          match == own.end() || !match->starts_with(line)) {
        evidence.report(call->step,
                        "its `background_output` comes from no cell or job of this owner");
      }
    }
  }
}

} // namespace

void check_isolation(Evidence& evidence) {
  std::map<std::size_t, const Call*> first_user;
  for (const Truth::Run& run : evidence.truth().runs) {
    const Call& call = *evidence.cell(run.step).call;
    const Call& first = *first_user.try_emplace(run.space, &call).first->second;
    if (first.target != call.target) {
      evidence.report(run.step, "it ran in the namespace of " +
                                    describe_step(evidence.history(), first.step));
    }
    if (run.got_foreign_reply) {
      evidence.report(run.step, "it got the reply to another tool call");
    }
  }
  for (const Truth::Work& work : evidence.truth().works) {
    if (evidence.truth().namespaces[work.space].target !=
        evidence.history().calls.at(work.step).target) {
      evidence.report(work.step, "it was done in another owner's kernel");
    }
  }
  for (const Dispatch& dispatch : evidence.history().dispatches) {
    if (!dispatch.mark.starts_with(std::to_string(dispatch.step) + '.')) {
      evidence.report(dispatch.step, "its caller got another cell's tool call, " + dispatch.mark);
    }
  }
  check_results(evidence);
}

} // namespace holdfast::faults
