#include "actors/session/turns/wait_turn.hpp"

#include "actors/session/notes.hpp"
#include "protocol/base/limits.hpp"

namespace holdfast {

WaitTurn::WaitTurn(SessionParts& parts, WaitCall /*call*/, Waiters waiters)
    : ResultTurn(parts, std::move(waiters)),
      state_(AwaitingLock{{context_.now(), context_.now()}}) {}

std::string_view WaitTurn::waiting_for() const {
  return std::holds_alternative<Watching>(state_) ? "an earlier cell to end" : Turn::waiting_for();
}

CellOutput* WaitTurn::own_output() {
  return watching() != nullptr ? &watching()->output : nullptr;
}

std::optional<Time> WaitTurn::deadline() const {
  const auto* watch = std::get_if<Watching>(&state_);
  return watch != nullptr ? std::optional(watch->deadline) : std::nullopt;
}

void WaitTurn::pause_for_lock() {
  if (waiters().empty()) {
    end();
  } else {
    Turn::pause_for_lock();
  }
}

void WaitTurn::on_locked() {
  if (parts_.answers.can_repeat()) {
    parts_.answers.repeat(waiters(), store_deadline());
    end();
  } else if (!record_->kernel || record_->kernel->awaits_first_cell ||
             record_->cells == CellNumber{}) {
    fail(ErrorCode::no_cell, "This session has no cell whose result is still kept");
  } else {
    const Time deadline = context_.after_connect_timeout() + limits::usable_slack;
    state_.emplace<Watching>(Watching{deadline});
    parts_.usage.mark_busy_until(deadline);
    watch_latest_cell();
  }
}

// A `wait` that finds nothing gives up early, but a long log on a slow link gets a cell's time.
void WaitTurn::watch_latest_cell() {
  watch(record_->pending.value_or(record_->cells), context_.settings.timeout);
}

void WaitTurn::after_cell(const CellEnded& end) {
  if (const auto* superseded = std::get_if<Superseded>(&end.outcome)) {
    catch_up(*superseded);
    // The record's id is that of an earlier cell. Only the kernel can name the latest.
    record_->cell_id.clear();
    watch_latest_cell();
  } else {
    conclude(end.outcome, {.ran = end.ran, .called_off = called_off_});
  }
}

void WaitTurn::on_interrupt(const InterruptCell& interrupt, Interrupt order) {
  if (watching() != nullptr && record_->pending) {
    parts_.kernels.tell(interrupt);
    order.done(true);
  } else {
    Turn::on_interrupt(interrupt, std::move(order));
  }
}

void WaitTurn::on_close() {
  if (watching() != nullptr) {
    called_off_ = notes::not_started(notes::session_closed);
    parts_.kernels.tell(AbortJob{});
  } else {
    fail(ErrorCode::interrupted, notes::session_closed);
  }
}

} // namespace holdfast
