#include "protocol/machines/session/session_machine.hpp"
#include "protocol/model/limits.hpp"

namespace holdfast {

bool SessionMachine::cleared_away(const Outcome& outcome) {
  const auto* unreached = std::get_if<Unreached>(&outcome);
  return std::holds_alternative<Disposed>(outcome) ||
         (unreached != nullptr &&
          unreached->failure.outlook == TransportFailure::Outlook::machine_gone);
}

// The holder of the lock is running a cell. Killing its kernel ends that cell and frees the lock.
void SessionMachine::close_from_outside() {
  const auto theirs = ledger_.peek();
  if (theirs && theirs->kernel && theirs->kernel->handle.address != turn_->killed_unlocked) {
    journal_.note("closed_under_another_host");
    ledger_.announce_close();
    turn_->killed_unlocked = theirs->kernel->handle.address;
    turn_->phase = Phase::closing_unlocked;
    dispose_now(theirs->kernel->handle.python, {*turn_->killed_unlocked});
  } else if (services_.now() >= turn_->deadline) {
    finish_close("another Holdfast process holds it, so it was not closed");
  } else {
    pause_for_lock();
  }
}

void SessionMachine::begin_close() {
  turn_->had_history = ledger_.stored() && !ledger_->closed;
  turn_->phase = Phase::closing;
  kept_.reset();
  ledger_.retire_kernel();
  *ledger_ = {.target = target_, .retired = std::move(ledger_->retired), .closed = true};
  if (ledger_->retired.empty()) {
    ledger_.save();
    finish_close(std::nullopt);
    return;
  }
  // Other hosts wait for as long as this may take. Even a full disk must not keep the kernel alive.
  set_deadline(services_.now() + close_budget());
  ledger_.try_save();
  if (ledger_.has_unsaved_news()) {
    ledger_.announce_close();
  }
  dispose_now(ledger_->retired.back().python, retired_addresses());
}

Duration SessionMachine::close_budget() const {
  return settings_.connect_timeout + limits::last_attempt;
}

void SessionMachine::dispose_now(std::string python, std::vector<KernelAddress> kernels) {
  drop_kernel_actor();
  kernel_ = new_kernel_actor(std::move(python), std::nullopt);
  tell_kernel(DisposeKernels{std::move(kernels), services_.now() + settings_.connect_timeout});
}

void SessionMachine::after_close(const JobEnded& end) {
  drop_kernel_actor();
  if (turn_->phase == Phase::closing_unlocked) {
    turn_->phase = Phase::lock;
    seek_lock();
    return;
  }
  ledger_->busy_until = {};
  if (cleared_away(end.outcome)) {
    ledger_->retired.clear();
    ledger_.save();
    finish_close(std::nullopt);
  } else {
    ledger_.try_save();
    const auto* unreached = std::get_if<Unreached>(&end.outcome);
    finish_close("its kernel could not be reached (" +
                 (unreached != nullptr ? unreached->failure.message : "no answer") +
                 "). It is killed at the session's next use or close, or exits when idle");
  }
}

void SessionMachine::finish_close(std::optional<std::string> problem) {
  CloseOutcome outcome{.closed = turn_->had_history ? 1U : 0U};
  if (problem) {
    outcome.problems.push_back(
        clean("session " + journal_.owner() + " on " + target_.backend.uri + ": " + *problem));
  }
  journal_.note("session_closed", {}, {{"cleanly", !problem}});
  port_.tell_host(SessionClosed{turn_->errand.close, std::move(outcome)});
  end_turn();
}

} // namespace holdfast
