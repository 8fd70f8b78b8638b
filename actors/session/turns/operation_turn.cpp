#include "actors/session/turns/operation_turn.hpp"

#include "actors/session/notes.hpp"
#include "actors/session/operation_plan.hpp"
#include "actors/session/restore_report.hpp"
#include "protocol/base/limits.hpp"

#include <array>

namespace holdfast {

OperationTurn::OperationTurn(SessionParts& parts, OperationCall call)
    : Turn(parts), order_(std::move(call.order)),
      state_(AwaitingSlot{context_.now(), context_.after_connect_timeout()}) {}

std::string_view OperationTurn::waiting_for() const {
  constexpr std::array goals{"a free slot",          "the owner's lock",     "a kernel to start",
                             "a checkpoint to load", "its operation to end", "a dead kernel's log"};
  static_assert(goals.size() == std::variant_size_v<decltype(state_)>);
  return goals.at(state_.index());
}

std::string_view OperationTurn::nothing_done() const {
  return nothing_was_done;
}

StartPlan OperationTurn::start_plan() const {
  return StartPlan::of(*order_.request, context_.settings);
}

void OperationTurn::begin() {
  if (parts_.slot.held()) {
    on_slot_granted();
  } else {
    parts_.slot.request();
  }
}

void OperationTurn::on_slot_granted() {
  const Time began = std::get<AwaitingSlot>(state_).since;
  state_.emplace<AwaitingLock>(AwaitingLock{{began, context_.now()}});
  seek_lock();
}

void OperationTurn::on_locked() {
  // Time spent waiting for a slot counts against the call, unless another host then had its turn.
  const OwnerLockWait& wait = lock_wait();
  const Time deadline = start_clock(wait.retry_at() ? Duration{} : wait.slot_wait());
  record_->closed = false;
  proceed(deadline);
}

Time OperationTurn::start_clock(Duration already_used) {
  context_.history.note("operation_began", {},
                        {{"operation", static_cast<std::int64_t>(order_.call)}});
  const Time deadline = context_.now() + operation_patience(context_.settings) - already_used;
  parts_.usage.mark_busy_until(deadline + limits::usable_slack);
  return deadline;
}

void OperationTurn::proceed(Time deadline) {
  if (!record_->kernel) {
    state_.emplace<Starting>(Starting{deadline});
    start_kernel(start_plan());
    return;
  }
  if (record_->restore_is_due()) {
    restore(state_.emplace<Restoring>(Restoring{}), Checkpoint::automatic);
    return;
  }
  if (auto failure = refusal()) {
    settle(std::move(failure));
    return;
  }
  const bool first_values =
      order_.request->sets_variables && !std::exchange(record_->kernel->given_values, true);
  if (first_values) {
    record_.sync_next_save();
  }
  parts_.checkpoint.begin_saving();
  RunOperation order = plan_operation(order_.request, *record_, context_.settings, deadline);
  order.input = std::exchange(input_, {});
  state_.emplace<Operating>(Operating{deadline, first_values, order.packs});
  send_operation(std::move(order));
}

std::optional<OperationFailure> OperationTurn::refusal() const {
  if (!record_->kernel->can("operate")) {
    return OperationFailure{"unsupported",
                            "This session's kernel was started by an older Holdfast, and can only "
                            "run cells. Reset or close the session to get a new one"};
  }
  const UnreportedChanges& changes = record_->unreported;
  const VariableUse use = order_.request->use;
  const bool restored = changes.restore && changes.restore->restored;
  if (use != VariableUse::none && changes.stale()) {
    return OperationFailure{"restored_stale", std::string(stale_operation_error)};
  }
  if (use == VariableUse::saves && (changes.loss || changes.restore) && !restored) {
    return OperationFailure{"state_lost", "There are no variables to copy. " +
                                              note_of_changes(changes, Checkpoint::off)};
  }
  return std::nullopt;
}

void OperationTurn::on_started(Hello hello) {
  adopt_kernel(start_plan(), std::move(hello));
  record_->kernel->awaits_first_cell = true;
  proceed(*deadline());
}

void OperationTurn::on_start_ended(StartOutcome outcome) {
  if (auto* hello = std::get_if<Hello>(&outcome)) {
    ++kernels_started_;
    on_started(std::move(*hello));
  } else if (const auto* refusal = std::get_if<Refusal>(&outcome)) {
    settle(OperationFailure{"unsupported", std::string(notes::fallback_opening) + " (" +
                                               refusal->reason +
                                               "), and only cells can do without one"});
  } else {
    start_failed(std::get<Unreached>(outcome));
    conclude({.outcome = std::get<Unreached>(outcome)});
  }
}

void OperationTurn::on_operation_extended(Time deadline) {
  auto* restoring = std::get_if<Restoring>(&state_);
  (restoring != nullptr ? restoring->deadline : std::get<Operating>(state_).deadline) = deadline;
  parts_.usage.mark_busy_until(deadline + limits::usable_slack);
  try_save();
}

void OperationTurn::after_restore(OperationEnded end) {
  const auto* gone = std::get_if<Gone>(&end.outcome);
  const bool died_or_hung =
      gone != nullptr ? !gone->death.closed : std::holds_alternative<Overdue>(end.outcome);
  if (parts_.checkpoint.end_restore(end) ||
      (died_or_hung && kernels_started_ < limits::kernels_per_restore)) {
    proceed(start_clock());
  } else if (gone != nullptr || std::holds_alternative<Unreached>(end.outcome)) {
    lose_kernel_if_machine_gone(end.outcome);
    conclude({.outcome = std::move(end.outcome)});
  } else {
    fail(ErrorCode::start_failed, restore_error(end.outcome, nothing_done()));
  }
}

void OperationTurn::on_operation_ended(OperationEnded end) {
  if (std::holds_alternative<Restoring>(state_)) {
    after_restore(std::move(end));
    return;
  }
  if (end.ran == Ran::yes) {
    parts_.losses.found_alive();
  }
  if (std::get<Operating>(state_).first_values && end.ran == Ran::no) {
    record_->kernel->given_values = false;
  }
  if (const auto* gone = std::get_if<Gone>(&end.outcome)) {
    if (gone->death.cause != Cause::unknown) {
      after_death(std::move(end));
      return;
    }
    // A close removes the kernel's files, so only a link that was attached just then is told why.
    record_.ask_if_closing(store_deadline(), [this, end](bool closing) mutable {
      bool& closed = std::get<Gone>(end.outcome).death.closed;
      closed = closing || (closed && end.ran != Ran::no);
      after_death(std::move(end));
    });
    return;
  }
  if (const auto* done = std::get_if<OperationDone>(&end.outcome);
      done != nullptr && order_.request->sets_variables && record_->checkpoint) {
    // The kernel also counts those whose success no host heard of, and so does its checkpoint.
    std::uint64_t& count = record_->checkpoint->values_set;
    count = std::max(count + 1, done->values);
  }
  if (end.ran == Ran::yes) {
    note_packs_arrived(*record_->kernel, std::get<Operating>(state_).packs);
  }
  lose_kernel_if_machine_gone(end.outcome);
  conclude(end);
}

void OperationTurn::lose_kernel_if_machine_gone(const OperationOutcome& outcome) {
  const auto* unreached = std::get_if<Unreached>(&outcome);
  if (unreached != nullptr &&
      unreached->failure.outlook == TransportFailure::Outlook::machine_gone) {
    parts_.losses.record_death({.cause = unreached->failure.cause},
                               record_->pending ? Ran::unknown : Ran::no, {});
    parts_.kernels.drop();
  }
}

void OperationTurn::conclude(const OperationEnded& end) {
  settle(judge_operation(*order_.request, end, stopped_by_, context_.settings));
}

void OperationTurn::after_death(OperationEnded end) {
  const Gone& gone = std::get<Gone>(end.outcome);
  if (record_->pending && gone.started == record_->pending && !gone.death.closed &&
      stopped_by_.empty()) {
    const Time deadline = *this->deadline();
    state_.emplace<Collecting>(Collecting{deadline, std::move(end)});
    parts_.kernels.tell(WatchCell{*record_->pending, record_->cell_id, connect_by(), deadline});
    return;
  }
  // A record that lost writes may not know of the cells that the kernel has run.
  const bool ran_cells = gone.started ? *gone.started > CellNumber{} : record_->pending.has_value();
  lose_kernel(std::move(end), ran_cells ? Ran::unknown : Ran::no);
}

void OperationTurn::on_events(std::vector<Frame> events) {
  std::get<Collecting>(state_).output.add(std::move(events), context_, {});
}

// This host may be gone before the next cell, so what the orphan printed is also put in a file.
void OperationTurn::on_cell_ended(CellEnded /*end*/) {
  auto& collecting = std::get<Collecting>(state_);
  Result printed;
  collecting.output.finish(printed, context_, {});
  parts_.answers.keep_orphan_output(printed);
  const auto path = std::make_shared<std::string>();
  const auto save = [path, id = record_->cell_id,
                     text = printed.background_output + printed.output](RecordStore& store) {
    *path = text.empty() ? text : store.save_spill(id, text);
  };
  parts_.jobs.run(save, store_deadline(),
                  [this, path, end = collecting.end](const StoreJobs::Failure& failure) {
                    lose_kernel(end, Ran::yes, failure ? std::string{} : *path);
                  });
}

void OperationTurn::lose_kernel(OperationEnded end, Ran orphan_ran, const std::string& spill_path) {
  const Death& death = std::get<Gone>(end.outcome).death;
  parts_.losses.record_death(death, orphan_ran, {});
  parts_.kernels.drop();
  if (auto& loss = record_->unreported.loss; loss && !spill_path.empty()) {
    notes::append(loss->note, "What its last cell printed is in " + spill_path + '.');
  }
  if (end.unsent && !death.closed && stopped_by_.empty() &&
      kernels_started_ < limits::kernels_per_cell) {
    input_ = std::move(*end.unsent);
    proceed(*deadline());
  } else {
    conclude(end);
  }
}

// The result that `wait` asks for is at hand, and an operation does not change it.
bool OperationTurn::add_waiter(Waiter waiter) {
  if (!record_.locked() || !parts_.answers.can_repeat()) {
    return false;
  }
  Waiters waiters;
  waiters.add(waiter);
  parts_.answers.repeat(waiters, store_deadline());
  return true;
}

bool OperationTurn::on_cancel(CallId call) {
  if (call == order_.call) {
    call_off("The call was cancelled");
  }
  return call == order_.call;
}

// An operation that waits behind a cell is called off alone. Only `force` goes on to that cell.
void OperationTurn::on_interrupt(const InterruptCell& interrupt, Interrupt order) {
  call_off("The call was interrupted");
  if (order.force) {
    parts_.interrupts.send(interrupt, store_deadline(), [](bool /*found*/) {});
  }
  order.done(true);
}

void OperationTurn::on_leave() {
  if (record_.locked() && !record_->pending) {
    record_->busy_until = {};
    // Abandoning the operation, or clearing a new kernel away, may take longer than other hosts
    // would wait. Their work is safe from it, since the kernel orders operations by their serials.
    try_save([this] { record_.unlock(); });
  }
  parts_.slot.forget_request();
  end_holding_lock();
}

void OperationTurn::call_off(std::string_view reason) {
  stopped_by_ = reason;
  if (std::holds_alternative<Operating>(state_) || std::holds_alternative<Collecting>(state_)) {
    parts_.kernels.tell(AbortJob{});
    return;
  }
  if (std::holds_alternative<Starting>(state_) || std::holds_alternative<Restoring>(state_)) {
    parts_.kernels.drop();
  }
  conclude({.outcome = Aborted{}});
}

void OperationTurn::fail(ErrorCode code, std::string_view message) {
  settle(OperationFailure{std::string(name_of(code)), std::string(message)});
}

void OperationTurn::settle(std::optional<OperationFailure> failure) {
  if (!record_.locked()) {
    parts_.answers.end_operation(order_.call, std::move(failure));
    end();
    return;
  }
  parts_.usage.mark_used();
  try_save([this, failure = std::move(failure)] {
    parts_.answers.end_operation(order_.call, failure);
    if (!failure || failure->code != name_of(ErrorCode::unreachable)) {
      parts_.upkeep.dispose_retired();
    }
    end();
  });
}

} // namespace holdfast
