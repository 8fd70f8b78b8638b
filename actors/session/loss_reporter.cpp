#include "actors/session/loss_reporter.hpp"

#include "actors/session/notes.hpp"

namespace holdfast {

std::string note_of_changes(const UnreportedChanges& changes, Checkpoint mode) {
  std::string note = changes.loss ? changes.loss->note : "";
  if (changes.restore) {
    notes::append(note, changes.restore->note);
  } else if (changes.loss && changes.loss->restorable) {
    notes::append(note, mode == Checkpoint::off ? notes::variables_restored_on_request
                                                : notes::variables_to_be_restored);
  }
  return note;
}

void report_changes(Result& result, const UnreportedChanges& changes, Checkpoint mode) {
  KernelReport& kernel = result.kernel;
  kernel.state_reset |= changes.reset;
  // `mode: per_call` already says that nothing lasts.
  const bool per_call = kernel.mode == KernelMode::per_call;
  std::string note;
  if (changes.loss || (changes.throwaway && !per_call)) {
    kernel.state_lost = true;
    kernel.cause = changes.loss ? changes.loss->cause : Cause::exit;
    note = changes.loss ? "" : notes::throwaway_untold();
  }
  if (changes.restore) {
    kernel.restored = changes.restore->restored;
  }
  notes::append(note, note_of_changes(changes, per_call ? Checkpoint::off : mode));
  notes::append(note, kernel.note);
  kernel.note = std::move(note);
}

void LossReporter::begin_turn() {
  const std::optional<LiveKernel>& kernel = record_->kernel;
  const IdleLimit limit = kernel ? kernel->idle_limit.value_or(std::nullopt) : std::nullopt;
  const WallTime unused_since = std::max(record_->last_used, record_->busy_until);
  past_idle_limit_.reset();
  if (limit && context_.services.wall_time() - unused_since >= *limit) {
    past_idle_limit_ = kernel->handle.address;
  }
}

// A machine that leaves after an idle exit takes the kernel's own account of its death with it.
Death LossReporter::explained(Death death) const {
  const bool vanished_when_idle =
      (death.cause == Cause::removed || death.cause == Cause::restart) &&
      past_idle_limit_ == record_->kernel->handle.address;
  // A kernel's own account has a detail, so this one is the scheduler's.
  const bool left_when_idle = death.cause == Cause::idle && death.detail.empty();
  if (traits_of(context_.target.backend).makes_machines && (vanished_when_idle || left_when_idle)) {
    return {.cause = Cause::idle,
            .ended = "its machine, with the files on that machine's own disk and any output or "
                     "result that no call had collected"};
  }
  return death;
}

void LossReporter::record_death(const Death& found, Ran ran, const std::string& cell_id) {
  const Death death = explained(found);
  const bool held_state =
      record_->kernel->executions > 0 || record_->kernel->given_values || ran != Ran::no;
  context_.history.note("kernel_lost", cell_id,
                        {{"cause", std::string(death.closed ? "closed" : name_of(death.cause))}});
  const bool was_holder = !record_->restore_is_due();
  record_.retire_kernel();
  if (death.closed || (was_holder && !held_state)) {
    record_.retire_checkpoint();
  } else if (const auto restore = std::exchange(record_->unreported.restore, std::nullopt);
             restore && record_->checkpoint) {
    record_->checkpoint->unreported = restore->restored;
  }
  if (held_state && !death.closed) {
    record_loss(death.cause, context_.mask.clean(notes::death(death)));
  }
}

void LossReporter::record_abandonment(Ran ran, const std::string& cell_id) {
  record_death({.cause = Cause::unreachable}, ran, cell_id);
  record_loss(Cause::unreachable, notes::abandoned());
}

void LossReporter::record_loss(Cause cause, std::string what_happened) {
  const bool restorable = record_->checkpoint.has_value();
  notes::append(what_happened, restorable ? "" : notes::variables_gone);
  record_->unreported.loss = {cause, std::move(what_happened), restorable};
}

void LossReporter::mark_reported(const UnreportedChanges& changes, std::vector<CallId> calls) {
  latest_ = {changes, std::move(calls)};
  if (changes.loss) {
    record_->unreported.loss.reset();
  }
  if (changes.restore) {
    told_stale_ |= changes.stale();
    record_->unreported.restore.reset();
    // After later cells, a power cut must not have the restore reported as if it were new.
    record_.sync_next_save();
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
  if (!record_.stored() || record_->closed || unreported.reset) {
    return;
  }
  if (!unreported.loss) {
    unreported = {changes.loss, changes.reset, changes.throwaway || unreported.throwaway,
                  unreported.restore};
  }
  if (!changes.restore || !record_->checkpoint || unreported.restore) {
    return;
  }
  // What a restore lacked is still lacking in the next one.
  if (record_->kernel && !record_->restore_is_due()) {
    unreported.restore = changes.restore;
  } else {
    record_->checkpoint->unreported = changes.restore->restored;
  }
}

} // namespace holdfast
