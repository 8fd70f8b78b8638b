#include "faults/checks/evidence.hpp"

namespace holdfast::faults {
namespace {

/// Whether `call`'s result can have warned that the namespace of `before` is gone.
bool warns(const Evidence& evidence, const Call& call, const CellStory& before,
           const CellStory& after) {
  const KernelReport& kernel = call.result->kernel;
  const CellStory* subject = evidence.subject_of(call);
  const bool nothing_to_lose = evidence.truth().namespaces[before.run()->space].throwaway;
  if (kernel.mode == KernelMode::per_call && (nothing_to_lose || subject == &after)) {
    return true;
  }
  // The earlier cell's own result may tell of a still earlier loss.
  return subject == &before ? kernel.state_lost && (kernel.ended || &call != before.call)
                            : kernel.state_lost || kernel.state_reset;
}

bool was_closed(const Evidence& evidence, const CellStory& before, const CellStory& after) {
  return std::ranges::any_of(evidence.closes(after.call->target), [&](const Call* close) {
    return close->made.time <= after.run()->started + evidence.truth().tolerance &&
           (close->answers.empty() || close->answers[0] > before.turn());
  });
}

void check_pair(Evidence& evidence, const CellStory& before, const CellStory& after,
                const Call& report) {
  const bool moved = before.run()->space != after.run()->space;
  if (!moved) {
    return;
  }
  if (report.result->kernel.reused) {
    evidence.report(report.step, "it says `reused`, but the cell ran in another namespace");
  }
  const auto& results = evidence.results(report.target);
  const bool warned = std::ranges::any_of(results, [&](const Call* call) {
    return call->answers[0] >= before.turn() && call->answers[0] <= report.answers[0] &&
           warns(evidence, *call, before, after);
  });
  if (!warned && !was_closed(evidence, before, after)) {
    evidence.report(report.step, "the cell ran in another namespace than " +
                                     describe_step(evidence.history(), before.call->step) +
                                     ", and no result had said so");
  }
}

} // namespace

void check_no_silent_loss(Evidence& evidence) {
  for (const auto& [target, cells] : evidence.cells()) {
    const CellStory* before = nullptr;
    for (const CellStory& cell : cells) {
      const auto report = std::ranges::find(cell.reports, Ran::yes,
                                            [](const Call* call) { return call->result->ran; });
      if (cell.run() == nullptr) {
        // A real cell can be stopped before it leaves a trace, and then its namespace is not known.
        before = report == cell.reports.end() ? before : nullptr;
        continue;
      }
      if (before != nullptr && report != cell.reports.end()) {
        check_pair(evidence, *before, cell, **report);
      }
      before = &cell;
    }
  }
}

} // namespace holdfast::faults
