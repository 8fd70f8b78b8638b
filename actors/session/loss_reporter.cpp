#include "actors/session/loss_reporter.hpp"

#include "actors/session/notes.hpp"

namespace holdfast {

void report_changes(Result& result, const UnreportedChanges& changes) {
  result.kernel.state_reset |= changes.reset;
  // `mode: per_call` already says that nothing lasts.
  if (changes.loss || (changes.throwaway && result.kernel.mode != KernelMode::per_call)) {
    auto [cause, note] = changes.loss.value_or(Loss{Cause::exit, notes::throwaway_untold()});
    result.kernel.state_lost = true;
    result.kernel.cause = cause;
    notes::append(note, result.kernel.note);
    result.kernel.note = std::move(note);
  }
}

void LossReporter::record_death(const Death& death, Ran ran, const std::string& cell_id) {
  const bool held_state =
      record_->kernel->executions > 0 || record_->kernel->given_values || ran != Ran::no;
  context_.history.note("kernel_lost", cell_id,
                        {{"cause", std::string(death.closed ? "closed" : name_of(death.cause))}});
  record_.retire_kernel();
  if (held_state && !death.closed) {
    record_->unreported.loss = {death.cause, context_.mask.clean(notes::loss(death))};
  }
}

void LossReporter::mark_reported(const UnreportedChanges& changes, std::vector<CallId> calls) {
  latest_ = {changes, std::move(calls)};
  if (changes.loss) {
    record_->unreported.loss.reset();
  }
  record_->unreported.reset &= !changes.reset;
  record_->unreported.throwaway &= !changes.throwaway;
}

std::optional<UnreportedChanges> LossReporter::take_back(CallId call) {
  if (std::erase(latest_.calls, call) == 0 || !latest_.calls.empty()) {
    return std::nullopt;
  }
  context_.history.note("loss_taken_back");
  return latest_.changes;
}

// After a later loss, a reset or a close, the older changes would tell the caller nothing new.
void LossReporter::put_back(const UnreportedChanges& changes) {
  UnreportedChanges& unreported = record_->unreported;
  if (record_.stored() && !record_->closed && !unreported.loss && !unreported.reset) {
    unreported = {changes.loss, changes.reset, changes.throwaway || unreported.throwaway};
  }
}

} // namespace holdfast
