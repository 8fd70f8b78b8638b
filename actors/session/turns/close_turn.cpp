#include "actors/session/turns/close_turn.hpp"

#include <algorithm>

namespace holdfast {
namespace {

/// How long a start that was called off gets to reach its scheduler. A removal that overtook it
/// would find nothing, and leave a machine that no record names.
constexpr Duration request_flight = std::chrono::seconds{1};

} // namespace

CloseTurn::CloseTurn(SessionParts& parts, CloseCall call)
    : Turn(parts), close_(call.close), whole_session_(call.whole_session),
      state_(AwaitingLock{{context_.now(), context_.now(), context_.settings.connect_timeout}}) {}

void CloseTurn::on_time() {
  auto* disposing = std::get_if<Disposing>(&state_);
  if (disposing == nullptr || !disposing->awaits_request) {
    Turn::on_time();
  } else if (context_.now() >= disposing->remove_from) {
    disposing->awaits_request = false;
    parts_.kernels.replace(context_.settings.python.value_or("python3"), record_->engine);
    parts_.kernels.tell(
        DisposeKernels{.connect_by = context_.after_connect_timeout(), .remove_machine = true});
  }
}

std::optional<Time> CloseTurn::next_wake() {
  const auto* disposing = std::get_if<Disposing>(&state_);
  return disposing != nullptr && disposing->awaits_request ? disposing->remove_from
                                                           : Turn::next_wake();
}

std::string_view CloseTurn::waiting_for() const {
  if (std::holds_alternative<KillingHoldersKernel>(state_)) {
    return "another host's kernel to die";
  }
  return std::holds_alternative<Disposing>(state_) ? "its kernels to die" : Turn::waiting_for();
}

std::optional<Time> CloseTurn::deadline() const {
  const auto* disposing = std::get_if<Disposing>(&state_);
  return disposing != nullptr ? std::optional(disposing->deadline) : std::nullopt;
}

void CloseTurn::on_interrupt(const InterruptCell& /*interrupt*/, Interrupt order) {
  order.done(false);
}

void CloseTurn::on_contended(const LockedRecord::Attempt& attempt, bool /*asked*/) {
  const std::optional<Record>& theirs = attempt.theirs;
  if (theirs && theirs->kernel && theirs->kernel->handle.address != killed_) {
    context_.history.note("closed_under_another_host");
    record_.announce_close();
    killed_ = theirs->kernel->handle.address;
    state_ = KillingHoldersKernel{lock_wait()};
    dispose(theirs->kernel->handle.python, theirs->engine, {*killed_});
  } else if (lock_wait().overdue(context_.now())) {
    finish("another Holdfast process holds it, so it was not closed");
  } else {
    pause_for_lock();
  }
}

void CloseTurn::on_locked() {
  const Time deadline = context_.now() + close_budget(context_.settings);
  state_ = Disposing{.deadline = deadline,
                     .had_history = record_.stored() && !record_->closed,
                     .remove_from = end_of_requests()};
  parts_.answers.forget();
  record_.retire_kernel();
  record_.retire_checkpoint();
  *record_ = {.target = context_.target,
              .engine = std::move(record_->engine),
              .has_machine = record_->has_machine,
              .retired = std::move(record_->retired),
              .closed = true};
  if (record_->retired.empty() && removes_machine()) {
    remove_machine();
    return;
  }
  if (record_->retired.empty()) {
    save_first([this] { finish(std::nullopt); });
    return;
  }
  // Other hosts wait for as long as this may take. Even a full disk must not keep the kernel alive.
  parts_.usage.mark_busy_until(deadline);
  try_save([this] {
    if (record_.has_unsaved_changes()) {
      record_.announce_close();
    }
    dispose(record_->retired.back().python, record_->engine, record_.retired_addresses());
  });
}

void CloseTurn::dispose(std::string python, const std::string& engine,
                        std::vector<KernelAddress> kernels) {
  tried_pythons_.push_back(python);
  parts_.kernels.replace(std::move(python), engine);
  parts_.kernels.tell(DisposeKernels{std::move(kernels), context_.after_connect_timeout()});
}

// A start that succeeded has left a kernel in the record.
Time CloseTurn::end_of_requests() const {
  if (record_->kernel || !record_->has_machine) {
    return context_.now();
  }
  const Duration unused_for = context_.services.wall_time() - record_->last_used;
  return context_.now() + request_flight - std::clamp<Duration>(unused_for, {}, request_flight);
}

void CloseTurn::remove_machine() {
  auto& disposing = std::get<Disposing>(state_);
  disposing.removing = true;
  disposing.deadline =
      std::max(context_.now(), disposing.remove_from) + close_budget(context_.settings);
  parts_.usage.mark_busy_until(disposing.deadline);
  try_save([this] {
    std::get<Disposing>(state_).awaits_request = true;
    on_time();
  });
}

void CloseTurn::on_disposal_ended(const DisposalOutcome& outcome) {
  parts_.kernels.drop();
  if (const auto* killing = std::get_if<KillingHoldersKernel>(&state_)) {
    state_ = AwaitingLock{killing->wait};
    seek_lock();
    return;
  }
  const bool removing = std::get<Disposing>(state_).removing;
  if (removes_machine() && !removing) {
    if (is_cleared_away(outcome)) {
      record_->retired.clear();
    }
    remove_machine();
    return;
  }
  if (auto python = removing ? std::nullopt : python_to_retry(outcome)) {
    Time& deadline = std::get<Disposing>(state_).deadline;
    deadline = context_.now() + close_budget(context_.settings);
    parts_.usage.mark_busy_until(deadline);
    try_save();
    dispose(std::move(*python), record_->engine, record_.retired_addresses());
    return;
  }
  record_->busy_until = {};
  if (is_cleared_away(outcome)) {
    record_->retired.clear();
    record_->has_machine = record_->has_machine && !removing;
    save_first([this] { finish(std::nullopt); });
    return;
  }
  try_save();
  const auto* unreached = std::get_if<Unreached>(&outcome);
  finish(
      std::string(removing ? "its machine could not be removed ("
                           : "its kernel could not be reached (") +
      (unreached != nullptr ? unreached->failure.message : "no answer") +
      "). It stays listed as closing, and ends at the session's next use or close, or when idle");
}

// The kernel's own interpreter may have been deleted, and any other can kill the kernel.
std::optional<std::string> CloseTurn::python_to_retry(const DisposalOutcome& outcome) const {
  const auto* unreached = std::get_if<Unreached>(&outcome);
  if (unreached == nullptr || unreached->failure.code == ErrorCode::unreachable ||
      unreached->failure.code == ErrorCode::pending) {
    return std::nullopt;
  }
  for (const std::string& python :
       {context_.settings.python.value_or("python3"), std::string("python3")}) {
    if (std::ranges::find(tried_pythons_, python) == tried_pythons_.end()) {
      return python;
    }
  }
  return std::nullopt;
}

void CloseTurn::finish(std::optional<std::string> problem) {
  const auto* disposing = std::get_if<Disposing>(&state_);
  CloseOutcome outcome{.closed = disposing != nullptr && disposing->had_history ? 1U : 0U};
  if (problem) {
    outcome.problems.push_back(context_.mask.clean("session " + context_.history.owner() + " on " +
                                                   context_.target.backend.uri + ": " + *problem));
  }
  context_.history.note("session_closed", {}, {{"cleanly", !problem}});
  const SessionClosed closed{context_.id, close_, std::move(outcome)};
  const Time give_up = store_deadline();
  end();
  // The unlock removes the record's file, which must be gone when the caller hears of the close.
  parts_.jobs.after_earlier_jobs(give_up, [this, closed] { context_.port.tell_host(closed); });
}

} // namespace holdfast
