#include "protocol/machines/session/session_machine.hpp"

#include "protocol/machines/session/notes.hpp"
#include "protocol/model/limits.hpp"

#include <algorithm>
#include <array>

namespace holdfast {

SessionMachine::SessionMachine(Services& services, SessionPort& port, const Settings& settings,
                               SessionId id, Target target)
    : services_(services), port_(port), settings_(settings), id_(id), target_(std::move(target)),
      journal_(services, "session", target_.owner.name()), ledger_(services, target_) {
  learn_secrets({});
}

void SessionMachine::handle(ToSession message) {
  guarded([&] { std::visit([this](auto& content) { on(std::move(content)); }, message); });
  advance();
}

// Whatever must be written before a cell is sent throws if it can't be; the rest only warns.
void SessionMachine::guarded(const std::function<void()>& step) {
  try {
    step();
  } catch (const StoreError& error) {
    if (turn_->errand.kind == Errand::Kind::close) {
      finish_close(error.what());
      return;
    }
    ledger_.roll_back();
    ledger_.unlock();
    drop_kernel_actor();
    fail(ErrorCode::start_failed, std::string(error.what()) + ". The cell did not run");
  }
}

void SessionMachine::advance() {
  const Time now = services_.now();
  if (turn_ && turn_->phase == Phase::slot && now >= turn_->deadline) {
    fail(ErrorCode::busy, "All " + std::to_string(settings_.max_kernels) +
                              " kernels that max_kernels allows are busy. The cell did not run");
  } else if (turn_ && turn_->phase == Phase::lock && now >= turn_->retry_at) {
    guarded([this] { seek_lock(); });
  }
  while (!turn_ && !queue_.empty()) {
    guarded([this] { begin_turn(); });
  }
  if (turn_ && !fetching_result()) {
    answer_impatient(turn_->errand, true);
  }
  for (Errand& errand : queue_) {
    answer_impatient(errand, false);
  }
  if (!turn_) {
    report_to_host();
  }
}

// The cell is known to have ended, so `running` would be untrue.
bool SessionMachine::fetching_result() const {
  return turn_->phase == Phase::watching && !ledger_->pending;
}

std::optional<Time> SessionMachine::next_wake() const {
  if (!turn_) {
    return std::nullopt;
  }
  std::optional<Time> wake;
  const auto add_waiters = [&](const Errand& errand) {
    for (const Waiter& waiter : errand.waiters) {
      wake = earliest(wake, waiter.patience_ends);
    }
  };
  if (!fetching_result()) {
    add_waiters(turn_->errand);
  }
  std::for_each(queue_.begin(), queue_.end(), add_waiters);
  if (turn_->phase == Phase::slot) {
    return earliest(wake, turn_->deadline);
  }
  return turn_->phase == Phase::lock ? earliest(wake, turn_->retry_at) : wake;
}

std::string SessionMachine::waiting_for() const {
  constexpr std::array goals{
      "a free slot",       "the owner's lock", "an earlier cell to end",
      "a kernel to start", "its cell to end",  "another host's kernel to die",
      "its kernels to die"};
  const std::string who = "session " + journal_.owner() + ": ";
  if (!turn_) {
    return who + (leaving_ ? "its kernel actors to stop" : "a call");
  }
  return who + goals.at(static_cast<std::size_t>(turn_->phase)) + ", with " +
         std::to_string(queue_.size()) + " queued";
}

void SessionMachine::begin_turn() {
  const Time now = services_.now();
  Turn& turn = turn_.emplace(Turn{.errand = std::move(queue_.front()), .began = now});
  queue_.pop_front();
  if (turn.errand.kind == Errand::Kind::cell && !holds_slot_) {
    turn.phase = Phase::slot;
    turn.deadline = now + settings_.connect_timeout;
    port_.tell_host(SlotWanted{id_, ticket_.advance()});
    return;
  }
  const bool close = turn.errand.kind == Errand::Kind::close;
  turn.deadline = now + limits::lock_handover + (close ? settings_.connect_timeout : Duration{});
  seek_lock();
}

void SessionMachine::on(SlotGranted grant) {
  if (grant.ticket != ticket_ || !turn_ || turn_->phase != Phase::slot) {
    return;
  }
  holds_slot_ = true;
  turn_->phase = Phase::lock;
  turn_->slot_wait = services_.now() - turn_->began;
  turn_->deadline = services_.now() + limits::lock_handover;
  seek_lock();
}

void SessionMachine::return_slot() {
  if (std::exchange(holds_slot_, false) || (turn_ && turn_->phase == Phase::slot)) {
    port_.tell_host(SlotReturned{id_});
  }
}

void SessionMachine::seek_lock() {
  if (ledger_.try_lock()) {
    open_record();
  } else if (turn_->errand.kind == Errand::Kind::close) {
    close_from_outside();
  } else {
    wait_for_lock();
  }
}

void SessionMachine::wait_for_lock() {
  Turn& turn = *turn_;
  const Time now = services_.now();
  if (turn.retry_at == Time{}) {
    journal_.note("lock_contended", cell_id());
  }
  if (turn.errand.kind == Errand::Kind::look && turn.errand.waiters.empty()) {
    end_turn();
    return;
  }
  // Read only when it matters: the holder's deadline, or its successor's, may lie further ahead.
  if (const auto theirs = now >= turn.deadline ? ledger_.peek() : std::nullopt) {
    const WallTime until = std::max(theirs->busy_until, theirs->last_used) + limits::lock_handover;
    turn.deadline = now + std::clamp<std::chrono::milliseconds>(until - services_.wall_time(), {},
                                                                limits::lock_handover);
  }
  // A close that found the disk full could not write its deadline down.
  const Time close_ends = turn.began + turn.slot_wait + close_budget() + limits::lock_handover;
  if (now >= turn.deadline && (now >= close_ends || !ledger_.close_announced())) {
    fail(ErrorCode::busy, "Another Holdfast process holds this session past its own deadline. "
                          "The cell did not run");
    return;
  }
  pause_for_lock();
}

void SessionMachine::pause_for_lock() {
  const Time now = services_.now();
  turn_->phase = Phase::lock;
  turn_->retry_at =
      now + std::clamp<Duration>((now - turn_->began) / 8, limits::shortest_lock_pause,
                                 limits::longest_lock_pause);
}

void SessionMachine::open_record() {
  const Errand& errand = turn_->errand;
  const bool close = errand.kind == Errand::Kind::close;
  try {
    if (ledger_.load()) {
      // Whoever changed it may have taken over the link, or replaced the kernel.
      drop_kernel_actor();
    }
  } catch (const RecordError& error) {
    journal_.note("record_damaged", errand.order.cell_id);
    drop_kernel_actor();
    const bool reset = errand.kind == Errand::Kind::cell && errand.order.request->reset;
    if (!error.may_replace() || !(close || reset)) {
      const std::string message = notes::damaged_record(ledger_.location(), error);
      ledger_.unlock();
      if (close) {
        finish_close(message);
      } else {
        fail(ErrorCode::start_failed, message);
      }
      return;
    }
    ledger_.start_afresh();
    ledger_->news.reset = true;
  }
  if (close) {
    begin_close();
  } else if (errand.kind == Errand::Kind::look) {
    begin_look();
  } else {
    begin_cell();
  }
}

void SessionMachine::end_turn() {
  if (turn_->errand.tell_interrupted) {
    turn_->errand.tell_interrupted(false);
  }
  if (!ledger_->kernel || !holds_slot_) {
    return_slot();
    drop_kernel_actor();
  }
  ledger_.unlock();
  turn_.reset();
}

void SessionMachine::report_to_host() {
  if (!leaving_) {
    const std::pair state{orders_, live_kernel_actors_ == (kernel_ ? 1 : 0)};
    if (std::exchange(reported_, state) != state) {
      port_.tell_host(SessionIdle{id_, state.first, state.second});
    }
    return;
  }
  drop_kernel_actor();
  for (const auto& disposal : disposals_) {
    port_.tell_kernel(disposal.first, Leave{});
  }
  if (live_kernel_actors_ == 0) {
    ledger_.unlock();
    stopped_ = true;
    port_.tell_host(SessionStopped{id_});
  }
}

} // namespace holdfast
