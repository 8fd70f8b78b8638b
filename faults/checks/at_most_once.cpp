#include "faults/checks/evidence.hpp"

#include <set>

namespace holdfast::faults {
namespace {

/// The result must hold each printed byte once: all of them if the cell was seen to end, and
/// otherwise a prefix.
void check_output(Evidence& evidence, const Call& report, const Truth::Run& run) {
  const Result& result = *report.result;
  const bool whole = is_whole(result);
  const std::string_view shown =
      std::string_view(result.output).substr(0, result.output.find("\n--- stderr ---\n"));
  const bool counted = whole ? result.stdout_bytes_total == run.printed.size()
                             : result.stdout_bytes_total <= run.printed.size();
  const bool same =
      result.stdout_truncated || (whole ? run.printed == shown : run.printed.starts_with(shown));
  if (!counted || (!same && arrives_unchanged(run.printed))) {
    evidence.report(report.step, "its output is not what the cell printed, each byte once");
  }
  const bool streams = evidence.history().steps[report.step].stream;
  if (streams &&
      (whole ? report.streamed != run.printed : !run.printed.starts_with(report.streamed)) &&
      arrives_unchanged(run.printed)) {
    evidence.report(report.step, "what was streamed is not what the cell printed, each byte once");
  }
}

/// Whether `ran: yes` is excused for a cell whose directory was missing. If the kernel died and its
/// log was lost, the host knows only that the kernel accepted the cell.
bool may_have_been_taken(const CellHistory& cell, const Result& result) {
  return cell.step->request.cwd == missing_directory &&
         result.error_code != ErrorCode::start_failed && !is_whole(result);
}

void check_runs(Evidence& evidence, const CellHistory& cell) {
  if (cell.runs.size() > 1) {
    evidence.report(cell.call->step, "it ran " + std::to_string(cell.runs.size()) + " times");
    return;
  }
  const Truth::Run* run = cell.run();
  // A real cell can be stopped after it has started and before its first line leaves a trace.
  const bool exact = evidence.truth().tolerance == Duration{};
  for (const Call* report : cell.reports) {
    const Result& result = *report->result;
    if (result.ran == Ran::no && run != nullptr) {
      evidence.report(report->step, "it says `ran: no` of a cell that started");
    } else if (result.ran == Ran::yes && run == nullptr && exact &&
               !may_have_been_taken(cell, result)) {
      evidence.report(report->step, "it says `ran: yes` of a cell that never started");
    } else if (result.status == Status::success && (run == nullptr || !run->completed)) {
      evidence.report(report->step, "it says `success` of a cell that did not reach its end");
    } else if (run != nullptr) {
      check_output(evidence, *report, *run);
    }
  }
}

void check_works(Evidence& evidence, const OperationHistory& operation) {
  const Call& call = *operation.call;
  const auto done = std::ranges::count(operation.works, true, &Truth::Work::done);
  if (done > 1 && operation.step->has_input()) {
    evidence.report(call.step, "it was done " + std::to_string(done) + " times");
  } else if (operation.succeeded() && done == 0 && evidence.exact()) {
    evidence.report(call.step, "it succeeded, but no kernel had done it");
  } else if (done > 0 && operation.step->has_input() && !operation.step->replaces_kernel() &&
             call.operated && call.operated->failure &&
             call.operated->failure->message.find("Nothing was done") != std::string::npos) {
    evidence.report(call.step, "it says that nothing was done, but the kernel did it");
  }
}

/// A request that arrives late must not change a kernel that has gone on to later work.
void check_order_of_work(Evidence& evidence, const OwnerHistory& owner) {
  struct Turn {
    Instant came;
    StepIndex step;
    std::size_t space;
    Duration began;
    std::optional<Duration> changed;
  };
  std::vector<Turn> turns;
  for (const OperationHistory& operation : owner.operations) {
    if (const Truth::Work* work = operation.work()) {
      turns.push_back({operation.turn(), work->step, work->space, work->began,
                       work->done && operation.step->has_input() ? work->ended : std::nullopt});
    }
  }
  for (const CellHistory& cell : owner.cells) {
    if (const Truth::Run* run = cell.run(); run != nullptr && !turns.empty()) {
      turns.push_back({cell.turn(), run->step, run->space, run->started});
    }
  }
  std::ranges::sort(turns, std::greater{}, &Turn::came);
  // For each namespace, when the first of the later turns began there.
  std::map<std::size_t, Duration> moved_on;
  for (const Turn& turn : turns) {
    Duration& first = moved_on.try_emplace(turn.space, never).first->second;
    if (turn.changed && *turn.changed > first && *turn.changed < owner.forgotten) {
      evidence.report(turn.step, "it took effect after a later call had begun in its kernel");
    }
    first = std::min(first, turn.began);
  }
}

} // namespace

void check_at_most_once(Evidence& evidence) {
  for (const auto& [target, owner] : evidence.owners()) {
    for (const CellHistory& cell : owner.cells) {
      check_runs(evidence, cell);
    }
    for (const OperationHistory& operation : owner.operations) {
      check_works(evidence, operation);
    }
    check_order_of_work(evidence, owner);
  }
  std::set<std::string_view> marks;
  for (const Dispatch& dispatch : evidence.history().dispatches) {
    if (!marks.insert(dispatch.mark).second) {
      evidence.report(dispatch.step, "its tool call " + dispatch.mark + " was dispatched twice");
    }
  }
}

} // namespace holdfast::faults
