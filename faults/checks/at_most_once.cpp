#include "faults/checks/evidence.hpp"

#include <set>

namespace holdfast::faults {
namespace {

/// Each byte once: all of them if the cell's end was seen, and else a beginning.
void check_output(Evidence& evidence, const Call& report, const Truth::Run& run) {
  const Result& result = *report.result;
  const bool whole = result.status == Status::success || result.error_code == ErrorCode::exception;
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

void check_cell(Evidence& evidence, const CellStory& cell) {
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
    } else if (result.ran == Ran::yes && run == nullptr && exact) {
      evidence.report(report->step, "it says `ran: yes` of a cell that never started");
    } else if (result.status == Status::success && (run == nullptr || !run->completed)) {
      evidence.report(report->step, "it says `success` of a cell that did not reach its end");
    } else if (run != nullptr) {
      check_output(evidence, *report, *run);
    }
  }
}

} // namespace

void check_at_most_once(Evidence& evidence) {
  for (const auto& [target, cells] : evidence.cells()) {
    for (const CellStory& cell : cells) {
      check_cell(evidence, cell);
    }
  }
  std::set<std::string_view> marks;
  for (const Dispatch& dispatch : evidence.history().dispatches) {
    if (!marks.insert(dispatch.mark).second) {
      evidence.report(dispatch.step, "its tool call " + dispatch.mark + " was dispatched twice");
    }
  }
}

} // namespace holdfast::faults
