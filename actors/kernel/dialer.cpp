#include "actors/kernel/dialer.hpp"

#include "protocol/base/limits.hpp"

#include <algorithm>
#include <utility>

namespace holdfast {

Dialer::Dialer(KernelPort& port, Outbox& outbox, Duration connect_timeout)
    : port_(port), outbox_(outbox), connect_timeout_(connect_timeout),
      stall_(stall_time(connect_timeout)) {}

Duration Dialer::heartbeat() const {
  return stall_ / (limits::heartbeats_per_stall + 1);
}

Duration Dialer::first_patience() const {
  return std::min(std::max(stall_, connect_timeout_ / 3), connect_timeout_ * 9 / 10);
}

void Dialer::launch(CommandInput input, Duration far_wait, const Link::Needs& needs, Time now) {
  const Duration usual = needs.engaged ? stall_ : first_patience();
  patience_ = std::max(usual + far_wait, learned_patience_);
  // Once the kernel may have the cell, even a new connection is not given all of `connect_timeout`.
  const bool at_stake = needs.engaged || (outbox_.exposed() && !needs.only_greeting);
  const Duration full = at_stake ? patience_ : std::max(patience_, connect_timeout_);
  command_ = port_.launch_command(std::move(input), {patience_, full, needs.engaged, heartbeat()});
  launched_at_ = now;
  state_ = State::calling;
}

void Dialer::write(std::string bytes, bool asks_for_pong) {
  port_.write(command_, std::move(bytes), asks_for_pong);
}

void Dialer::heard(const Frame& frame, Time now) {
  last_heard_ = now;
  if (state_ == State::calling) {
    state_ = State::answering;
    learned_patience_ = 2 * (now - launched_at_);
  }
  if (frame.verb == Verb::hello) {
    state_ = State::greeted;
    last_failed_ = false;
  } else if (frame.verb == Verb::pong) {
    outbox_.confirm(frame.index);
    reset_back_off();
  } else if (frame.verb == Verb::finished) {
    reset_back_off();
  }
}

void Dialer::ended(const CommandEnded& end) {
  if (end.failure.never_connected && state_ == State::calling) {
    outbox_.retract();
  }
  if (end.silent) {
    // The backend may be slow rather than away, so the next command waits longer.
    learned_patience_ = std::min<Duration>(2 * patience_, limits::idle_link);
  }
  state_ = State::down;
}

void Dialer::close() {
  if (state_ != State::down) {
    const bool unanswered = state_ == State::calling;
    port_.drop(command_, unanswered);
    last_failed_ |= unanswered;
  }
  state_ = State::down;
  retry_at_ = {};
  learned_patience_ = {};
}

void Dialer::distrust() {
  port_.drop(command_, true);
  state_ = State::down;
}

std::optional<TransportFailure> Dialer::check_silence(Duration allowed, Time now) {
  const bool answered = state_ == State::answering || state_ == State::greeted;
  if (resting() || !answered || now < last_heard_ + allowed) {
    return std::nullopt;
  }
  distrust();
  back_off(now);
  return TransportFailure{.message = "The link was silent for " + describe(allowed)};
}

void Dialer::back_off(Time now) {
  last_failed_ = true;
  retry_at_ = now + retry_pause_;
  retry_pause_ = std::clamp<Duration>(2 * retry_pause_, limits::first_retry, limits::last_retry);
}

void Dialer::rest(Time now) {
  if (!resting()) {
    resting_since_ = now;
  } else if (const auto deadline = idle_deadline(); deadline && now >= *deadline) {
    close();
  }
}

bool Dialer::resume() {
  return std::exchange(resting_since_, std::nullopt).has_value();
}

std::optional<Time> Dialer::idle_deadline() const {
  if (!resting_since_ || state_ == State::down) {
    return std::nullopt;
  }
  return *resting_since_ + limits::idle_link;
}

} // namespace holdfast
