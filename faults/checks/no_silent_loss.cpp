#include "faults/checks/evidence.hpp"

namespace holdfast::faults {
namespace {

/// Whether `call`'s result can have warned that the namespace of `before` is gone.
bool warns(const Evidence& evidence, const Call& call, const CellHistory& before,
           const CellHistory& after) {
  const KernelReport& kernel = call.result->kernel;
  const CellHistory* subject = evidence.subject_of(call);
  const bool nothing_to_lose = evidence.truth().namespaces[before.run()->space].throwaway;
  if (kernel.mode == KernelMode::per_call && (nothing_to_lose || subject == &after)) {
    return true;
  }
  // A loss in the earlier cell's own result may be an older one, unless its kernel ended with it.
  return subject == &before ? kernel.state_lost && (kernel.ended || &call != before.call)
                            : kernel.state_lost || kernel.state_reset;
}

bool was_closed(const Evidence& evidence, const CellHistory& before, const CellHistory& after) {
  return evidence.closing(after.call->target.owner, before.turn().time,
                          after.run()->started + evidence.truth().tolerance);
}

/// Whether the warning was in an answer that crossed a cancel, and no host could make up for that.
bool was_thrown_away(const Evidence& evidence, const OwnerHistory& owner, Instant since,
                     const Call& report) {
  const Instant until = report.answers[0];
  const FaultTimes& faults = evidence.faults();
  return (owner.cancel_overtaken <= until.time ||
          faults.lost_host_writes(report.target.owner, until.time)) &&
         owner.unread_warnings.overlaps(since.time, until.time);
}

void check_loss_was_reported(Evidence& evidence, const CellHistory& before,
                             const CellHistory& after, const Call& report) {
  const bool moved = before.run()->space != after.run()->space;
  const OwnerHistory& owner = evidence.owners().at(report.target);
  if (!moved || owner.forgotten <= after.run()->started) {
    return;
  }
  if (report.result->kernel.reused) {
    evidence.report(report.step, "it says `reused`, but the cell ran in another namespace");
  }
  const bool warned =
      std::ranges::any_of(owner.results_between(before.turn(), report.answers[0]),
                          [&](const Call* call) { return warns(evidence, *call, before, after); });
  if (!warned && !was_closed(evidence, before, after) &&
      !was_thrown_away(evidence, owner, before.turn(), report)) {
    evidence.report(report.step, "the cell ran in another namespace than " +
                                     describe_step(evidence.history(), before.call->step) +
                                     ", and no result had said so");
  }
}

/// `report` is the answer of a cell or a `get` that came after `set`, in another namespace.
void check_value_was_mourned(Evidence& evidence, const OwnerHistory& owner,
                             const OperationHistory& set, const Call& report) {
  const Instant answered = report.answers[0];
  const bool warned =
      std::ranges::any_of(owner.results_between(set.turn(), answered), [&](const Call* call) {
        const KernelReport& kernel = call->result->kernel;
        return kernel.state_lost || kernel.state_reset ||
               (call == &report && kernel.mode == KernelMode::per_call);
      });
  if (!warned && answered.time < owner.forgotten &&
      !evidence.closing(report.target.owner, set.turn().time, answered.time) &&
      (report.result || !owner.replacements.overlaps(set.turn().time, answered.time)) &&
      !was_thrown_away(evidence, owner, set.turn(), report)) {
    evidence.report(report.step, "the value of " +
                                     describe_step(evidence.history(), set.call->step) +
                                     " was gone, and no answer had said so");
  }
}

/// A value that was set is there for the next cell, and for each `get` until then.
void check_values(Evidence& evidence, const OwnerHistory& owner) {
  const OperationHistory* set = nullptr;
  auto cell = owner.cells.begin();
  const auto pass_cells_before = [&](Instant turn) {
    for (; cell != owner.cells.end() && cell->turn() < turn; ++cell) {
      const auto report = std::ranges::find(cell->reports, Ran::yes,
                                            [](const Call* call) { return call->result->ran; });
      if (set != nullptr && cell->run() != nullptr && report != cell->reports.end() &&
          cell->run()->space != set->work()->space) {
        check_value_was_mourned(evidence, owner, *set, **report);
      }
      // From a cell that ran on, the check of cells applies. A reset is the caller's own doing.
      set = cell->run() != nullptr || cell->step->request.reset ? nullptr : set;
    }
  };
  for (const OperationHistory& operation : owner.operations) {
    pass_cells_before(operation.turn());
    const Call& call = *operation.call;
    if (operation.step->kind == Step::Kind::set && operation.succeeded() &&
        operation.work() != nullptr) {
      set = &operation;
    } else if (set != nullptr && operation.step->cargo.name == set->step->cargo.name &&
               operation.failed_with("not_found") && !call.operated->lost) {
      check_value_was_mourned(evidence, owner, *set, call);
    }
  }
  pass_cells_before({UINT64_MAX});
}

} // namespace

void check_no_silent_loss(Evidence& evidence) {
  for (const auto& [target, owner] : evidence.owners()) {
    const CellHistory* before = nullptr;
    for (const CellHistory& cell : owner.cells) {
      const auto report = std::ranges::find(cell.reports, Ran::yes,
                                            [](const Call* call) { return call->result->ran; });
      if (cell.run() == nullptr) {
        // A real cell can be stopped before it leaves a trace, and then its namespace is not known.
        before = report == cell.reports.end() ? before : nullptr;
        continue;
      }
      if (before != nullptr && report != cell.reports.end()) {
        check_loss_was_reported(evidence, *before, cell, **report);
      }
      before = &cell;
    }
    check_values(evidence, owner);
  }
}

} // namespace holdfast::faults
