#include "faults/checks/evidence.hpp"

namespace holdfast::faults {
namespace {

void check_result_is_own(Evidence& evidence, const CellHistory& cell) {
  const Call& call = *cell.call;
  if (call.result && !call.cell_id.empty() && call.result->cell_id != call.cell_id) {
    evidence.report(call.step, "its result has the id of another cell");
  }
  // A real cell can be stopped after it has started and before its first line leaves a trace.
  const bool exact = evidence.truth().tolerance == Duration{};
  for (const Call* report : cell.reports) {
    if (cell.run() == nullptr &&
        (report->result->stdout_bytes_total > 0 || (exact && is_whole(*report->result)))) {
      evidence.report(report->step, "its cell never ran, so that result is another cell's");
    }
  }
}

/// A `wait` must return the latest cell's result, never that of a cell before one already answered.
void check_waits(Evidence& evidence, const OwnerHistory& owner) {
  // Each moment at which a newer cell became known to have run, with that cell.
  std::vector<std::pair<Instant, const CellHistory*>> latest;
  for (const Call* call : owner.results) {
    const CellHistory* subject = evidence.subject_of(*call);
    if (subject == nullptr || subject->run() == nullptr || !is_whole(*call->result) ||
        call->answers[0].time >= owner.forgotten) {
      continue;
    }
    const auto known = std::ranges::lower_bound(latest, call->made, {},
                                                [](const auto& entry) { return entry.first; });
    if (known != latest.begin() && std::prev(known)->second->turn() > subject->turn()) {
      evidence.report(call->step, "it got the result of " +
                                      describe_step(evidence.history(), subject->call->step) +
                                      ", though a later cell had been answered");
    }
    if (latest.empty() || subject->turn() > latest.back().second->turn()) {
      latest.emplace_back(call->answers[0], subject);
    }
  }
}

/// Whether `wait`'s host has kept the result of `cell`, and could read its record.
bool has_result_at_hand(const Evidence& evidence, const Call& cell, const Call& wait) {
  using enum Fault::Kind;
  const Duration end = end_of(wait);
  // The record's lock may be with a host that has been stopped.
  const bool locked_out = wait.result->error_code == ErrorCode::busy &&
                          evidence.faults().struck({host_suspend}, {}, end);
  return wait.host == cell.host && !locked_out &&
         !evidence.closing(cell.target.owner, cell.made.time, end) &&
         !evidence.faults().failed_actor(cell.target.owner, cell.made.time, end) &&
         !evidence.faults().struck({host_disk_full, state_dir_slow, state_dir_deleted},
                                   cell.made.time, end);
}

/// Operations between a cell and a `wait` do not change what the `wait` gets.
void check_waits_after_operations(Evidence& evidence, const OwnerHistory& owner) {
  const Call* cell = nullptr;
  bool operated = false;
  // When the cells and waits so far had all ended, as far as that is known.
  Duration others_ended{};
  for (auto place = owner.calls.begin(); place != owner.calls.end(); ++place) {
    const Call& call = **place;
    const Step& step = evidence.history().steps[call.step];
    if (step.is_operation()) {
      operated = true;
      cell = cell != nullptr && call.host == cell->host ? cell : nullptr;
    }
    if (!step.gets_result()) {
      continue;
    }
    const bool ended = call.result && call.result->status != Status::running;
    const bool alone =
        ended && others_ended <= call.made.time &&
        (std::next(place) == owner.calls.end() || (*std::next(place))->made > call.answers[0]);
    others_ended = std::max(others_ended, ended ? end_of(call) : never);
    if (step.kind == Step::Kind::result && alone && operated && cell != nullptr &&
        has_result_at_hand(evidence, *cell, call) &&
        (call.result->cell_id != cell->result->cell_id ||
         call.result->status != cell->result->status ||
         call.result->output != cell->result->output)) {
      evidence.report(call.step, "an operation has changed the result that it gets");
    }
    cell = step.kind == Step::Kind::cell && alone && is_whole(*call.result) ? &call : nullptr;
    operated = false;
  }
}

} // namespace

/// A call gets the result of the cell that it is about, and of no other.
void check_own_result(Evidence& evidence) {
  for (const auto& [target, owner] : evidence.owners()) {
    for (const CellHistory& cell : owner.cells) {
      check_result_is_own(evidence, cell);
    }
    check_waits(evidence, owner);
    check_waits_after_operations(evidence, owner);
  }
}

} // namespace holdfast::faults
