#include "actors/session/call_answers.hpp"

#include "actors/session/cell_verdict.hpp"
#include "actors/session/notes.hpp"

namespace holdfast {
namespace {

Facts facts_of(const Result& result) {
  const KernelReport& kernel = result.kernel;
  Facts facts{{"status", std::string(name_of(result.status))},
              {"ran", std::string(name_of(result.ran))},
              {"mode", std::string(name_of(kernel.mode))},
              {"reused", kernel.reused},
              {"state_reset", kernel.state_reset},
              {"state_lost", kernel.state_lost},
              {"ended", kernel.ended},
              {"seconds", to_seconds(result.duration)},
              {"tool_calls", static_cast<std::int64_t>(result.tool_calls_made)}};
  if (result.error_code) {
    facts.emplace_back("error_code", std::string(name_of(*result.error_code)));
  }
  if (kernel.cause) {
    facts.emplace_back("cause", std::string(name_of(*kernel.cause)));
  }
  if (kernel.restored) {
    facts.emplace_back("restored", static_cast<std::int64_t>(kernel.restored->cell));
  }
  return facts;
}

} // namespace

Result CallAnswers::blank(const Execute* cell) const {
  const auto& kernel = record_->kernel;
  Result result{.ran = cell != nullptr ? Ran::no : Ran::unknown,
                .cell_id = cell != nullptr ? cell->cell_id : record_->cell_id,
                .kernel = {.remote = traits_of(context_.target.backend).remote,
                           .execution_count = kernel ? kernel->executions : 0}};
  if (kernel && kernel->executions <= 1) {
    result.kernel.python_version = context_.mask.clean(kernel->python_version);
    result.kernel.directory = context_.mask.clean(kernel->start_directory);
    result.kernel.began_with_variables = kernel->given_values;
  }
  return result;
}

void CallAnswers::turn_away(const QueuedCall& call, ErrorCode code, std::string_view message) {
  Result result = blank(call.cell());
  set_error(result, code, message, context_.mask.secrets());
  deliver(result, call.waiters);
}

void CallAnswers::call_off(const QueuedCall& call, std::string_view reason) {
  if (const Operate* operation = call.operation()) {
    end_operation(
        operation->call,
        OperationFailure{"interrupted",
                         "The call was cancelled, or its session closed, before its turn came"});
  } else {
    turn_away(call, ErrorCode::interrupted, notes::not_started(reason));
  }
}

void CallAnswers::end_operation(CallId call, std::optional<OperationFailure> failure) {
  OperationResult result{.failure = std::move(failure), .secrets = context_.mask.secrets()};
  Facts facts{{"operation", static_cast<std::int64_t>(call)}};
  if (result.failure) {
    result.failure->message = context_.mask.clean(result.failure->message);
    facts.emplace_back("error_code", result.failure->code);
  }
  if (const UnreportedChanges& changes = record_->unreported; record_.locked()) {
    result.lost = changes.loss ? std::optional(changes.loss->cause) : std::nullopt;
    result.restored = changes.restore ? changes.restore->restored : std::nullopt;
    result.loss_note = note_of_changes(changes, context_.settings.checkpoint);
  }
  context_.history.note("operation_settled", {}, std::move(facts));
  context_.port.answer_operation(call, result);
}

void CallAnswers::say_running(Result so_far, bool started, const Waiters& waiters, Time give_up) {
  so_far.status = Status::running;
  so_far.ran = started ? Ran::yes : Ran::unknown;
  const UnreportedChanges changes = started ? record_->unreported : UnreportedChanges{};
  report_changes(so_far, changes, context_.settings.checkpoint);
  mark_reported(changes, deliver(so_far, waiters), give_up);
}

void CallAnswers::hand_over(Result result, bool keep, const UnreportedChanges& changes,
                            const Waiters& waiters, Time give_up) {
  if (keep) {
    kept_ = Kept{result, record_->cell_id, changes};
  }
  report_changes(result, changes, context_.settings.checkpoint);
  deliver_final(result, changes, waiters, give_up);
}

bool CallAnswers::can_repeat() const {
  return !record_->pending && kept_ && kept_->latest_cell == record_->cell_id;
}

// Only a load leaves a reset in the record after the latest cell. It may hide that cell's own.
bool CallAnswers::loaded_since_kept() const {
  const auto& kernel = record_->kernel;
  return record_->unreported.reset &&
         (!kept_->unreported.reset || (kernel && kernel->awaits_first_cell));
}

void CallAnswers::repeat(const Waiters& waiters, Time give_up) {
  if (loaded_since_kept()) {
    // The record now holds the next cell's warning, so only this result can give its own.
    report_changes(kept_->result, std::exchange(kept_->unreported, {}));
  }
  // Meanwhile another host may have reported the changes, or a later loss may have replaced them.
  if (!kept_->unreported.empty()) {
    // A later change of another kind is left for the next cell: here it would pass for an older
    // one.
    const UnreportedChanges before = std::exchange(kept_->unreported, record_->unreported);
    kept_->unreported.reset &= before.reset;
    if (!before.loss && !before.throwaway) {
      kept_->unreported.loss.reset();
    }
    if (before.restore != kept_->unreported.restore) {
      kept_->unreported.restore.reset();
    }
  }
  UnreportedChanges changes = kept_->unreported;
  Result result = kept_->result;
  report_changes(result, changes, context_.settings.checkpoint);
  // A loss that a cancel took back is still in this result, so repeating the result reports it.
  if (const auto& loss = record_->unreported.loss;
      loss && result.kernel.cause == loss->cause && result.kernel.note.starts_with(loss->note)) {
    changes.loss = loss;
  }
  changes.throwaway |=
      record_->unreported.throwaway && result.kernel.note.starts_with(notes::throwaway_untold());
  deliver_final(result, changes, waiters, give_up);
}

void CallAnswers::keep_orphan_output(const Result& printed) {
  orphan_output_.text += printed.background_output + printed.output;
  orphan_output_.masked += printed.masked;
}

void CallAnswers::add_orphan_output(Result& result) const {
  result.background_output.insert(0, orphan_output_.text);
  result.masked += orphan_output_.masked;
}

void CallAnswers::forget() {
  kept_.reset();
  orphan_output_ = {};
}

std::vector<CallId> CallAnswers::deliver(const Result& result, const Waiters& waiters) {
  context_.history.note(result.status == Status::running ? "cell_reported_running" : "cell_settled",
                        result.cell_id, facts_of(result));
  std::vector<CallId> answered;
  for (const Waiter& waiter : waiters) {
    if (context_.port.answer(waiter.call, result)) {
      answered.push_back(waiter.call);
    }
  }
  return answered;
}

void CallAnswers::deliver_final(const Result& result, const UnreportedChanges& changes,
                                const Waiters& waiters, Time give_up) {
  std::vector<CallId> answered = deliver(result, waiters);
  if (!answered.empty()) {
    orphan_output_ = {};
  }
  mark_reported(changes, std::move(answered), give_up);
}

void CallAnswers::mark_reported(const UnreportedChanges& changes, std::vector<CallId> calls,
                                Time give_up) {
  if (changes.empty() || calls.empty()) {
    return;
  }
  // From here on the changes are part of the kept result, which `wait` repeats word for word.
  if (kept_ && kept_->unreported == changes) {
    report_changes(kept_->result, std::exchange(kept_->unreported, {}),
                   context_.settings.checkpoint);
  }
  losses_.mark_reported(changes, std::move(calls));
  record_.try_save(give_up);
}

} // namespace holdfast
