#include "protocol/machines/kernel/link.hpp"

#include "protocol/model/limits.hpp"

#include <algorithm>
#include <utility>

namespace holdfast {

std::size_t files_input_limit(const BackendAddress& backend) {
  const bool client = backend.kind == BackendKind::client;
  // The rest is for the pings that follow the last frame.
  return (client ? limits::client_input_bytes : limits::files_input_bytes) - 128;
}

Duration stall_time(Duration connect_timeout) {
  return std::clamp<Duration>(connect_timeout / 2, limits::shortest_stall, limits::longest_stall);
}

Link::Link(KernelPort& port, const KernelPlan& plan)
    : port_(port), wire_(plan.wire), input_limit_(files_input_limit(plan.target.backend)),
      connect_timeout_(plan.connect_timeout), stall_(stall_time(plan.connect_timeout)),
      first_patience_(
          std::min(std::max(stall_, plan.connect_timeout / 3), plan.connect_timeout * 9 / 10)) {}

void Link::aim(Opening opening) {
  opening_ = std::move(opening);
  opening_.wire = wire_;
}

void Link::aim_at(KernelAddress kernel) {
  aim({.mode = Opening::Mode::attach, .kernel = std::move(kernel)});
}

void Link::work(Time now, const Needs& needs) {
  if (resting_since_) {
    // Nobody pinged while it rested, so that silence means nothing.
    resting_since_.reset();
    doubted_ = ping_wanted_ =
        greeted_ && wire_ == Wire::stream && now > last_heard_ + limits::trusted_quiet;
    // A `files` command that is still there has done all that the last job needed of it.
    complete_ = command_ && wire_ == Wire::files;
    last_heard_ = complete_ ? last_heard_ : now;
  }
  if (complete_ && now >= last_heard_ + limits::poll_exit) {
    port_.drop(*command_, true);
    forget_command();
  }
  reply_due_ = needs.reply_due;
  if (!command_ && now >= launch_time()) {
    launch(now, needs);
  } else if (greeted_ && wire_ == Wire::stream) {
    feed(now);
  }
}

void Link::rest(Time now) {
  if (!resting_since_) {
    resting_since_ = now;
  } else if (command_ && now >= *resting_since_ + limits::idle_link) {
    close();
  }
}

std::optional<Time> Link::next_wake() const {
  if (resting_since_) {
    return command_ ? std::optional(*resting_since_ + limits::idle_link) : std::nullopt;
  }
  if (!command_) {
    return launch_time();
  }
  if (!answered_) {
    return std::nullopt;
  }
  const Time stalled_at = last_heard_ + allowed_silence();
  return greeted_ && wire_ == Wire::stream ? std::min(stalled_at, ping_time()) : stalled_at;
}

Time Link::launch_time() const {
  const bool hold = wire_ == Wire::files && reply_due_ && outbox_.empty();
  return hold ? std::max(retry_at_, poll_at_) : retry_at_;
}

Duration Link::allowed_silence() const {
  if (complete_) {
    return limits::poll_exit;
  }
  if (doubted_) {
    return std::min(stall_, first_patience_);
  }
  return wire_ == Wire::files ? stall_ + limits::poll_wait : stall_;
}

Time Link::ping_time() const {
  return std::max(last_heard_, last_ping_) + stall_ / (limits::heartbeats_per_stall + 1);
}

void Link::launch(Time now, const Needs& needs) {
  opening_.follow = needs.follow;
  outbox_.rewind();
  if (wire_ == Wire::files) {
    plan_poll(needs);
  }
  CommandInput input = opening_input(opening_);
  if (wire_ == Wire::files && !outbox_.empty()) {
    load_frames(input);
  }
  const Duration usual = needs.engaged ? stall_ : first_patience_;

  patience_ = std::max(usual + opening_.wait, learned_patience_);
  launched_at_ = now;
  // Once the cell may be out, silence has to be noticed in time, whatever the reason for it.
  const bool at_stake = needs.engaged || (outbox_.exposed() && !needs.only_greeting);
  command_ = port_.launch_command(
      std::move(input), {patience_, at_stake ? patience_ : std::max(patience_, connect_timeout_)});
}

void Link::load_frames(CommandInput& input) {
  std::string frames;
  // After a failure, greet before sending anything new, so that `ran: no` stays provable.
  if (!last_failed_ || outbox_.exposed()) {
    outbox_.take(frames, input_limit_ - std::min(input_limit_, input.size()));
    outbox_.append_ping(frames);
  }
  if (outbox_.has_untaken()) {
    // The next command has more to bring, so this one must not wait.
    opening_.wait = opening_.linger = {};
    input = opening_input(opening_);
  }
  input.frames += frames;
}

void Link::plan_poll(const Needs& needs) {
  if (!needs.follow || needs.only_greeting) {
    opening_.wait = {};
  } else {
    opening_.wait = needs.reply_due ? Duration{limits::quick_poll_wait} : limits::poll_wait;
  }
  opening_.linger =
      needs.prompt ? std::min<Duration>(opening_.wait, limits::poll_linger) : opening_.wait;
  poll_pause_ = needs.reply_due && outbox_.empty()
                    ? std::min<Duration>(2 * poll_pause_, limits::last_poll_pause)
                    : limits::first_poll_pause;
}

void Link::feed(Time now) {
  std::string bytes;
  if (!doubted_) {
    outbox_.take(bytes, std::string::npos);
  }
  if (std::exchange(ping_wanted_, false) || now >= ping_time()) {
    outbox_.append_ping(bytes);
    last_ping_ = now;
  }
  if (!bytes.empty()) {
    port_.write(*command_, std::move(bytes));
  }
}

void Link::heard(const Frame& frame, Time now) {
  last_heard_ = now;
  if (!answered_) {
    answered_ = true;
    learned_patience_ = 2 * (now - launched_at_);
  }
  if (frame.verb == Verb::hello) {
    greeted_ = true;
    last_failed_ = false;
  } else if (frame.verb == Verb::pong) {
    outbox_.confirm(frame.index);
    doubted_ = false;
    retry_pause_ = {};
  } else if (frame.verb == Verb::end && wire_ == Wire::files) {
    complete_ = true;
    retry_pause_ = {};
  } else if (frame.verb == Verb::finished) {
    retry_pause_ = {};
  }
}

bool Link::ended(const CommandEnded& end, Time now) {
  const bool failed = !complete_;
  if (end.failure.never_connected && !answered_) {
    outbox_.retract();
  }
  if (end.silent) {
    // The backend may be slow rather than away.
    learned_patience_ = std::min<Duration>(2 * patience_, limits::idle_link);
  }
  forget_command();
  poll_at_ = now + poll_pause_;
  if (failed) {
    back_off(now);
  }
  return failed;
}

std::optional<TransportFailure> Link::check_silence(Time now) {
  if (resting_since_ || !answered_ || complete_ || now < last_heard_ + allowed_silence()) {
    return std::nullopt;
  }
  TransportFailure failure{.message = "The link was silent for " + describe(allowed_silence())};
  port_.drop(*command_, true);
  forget_command();
  back_off(now);
  return failure;
}

void Link::reject(Time now) {
  close();
  back_off(now);
}

void Link::close() {
  if (command_) {
    port_.drop(*command_, !answered_);
    last_failed_ |= !answered_;
  }
  forget_command();
  retry_at_ = poll_at_ = {};
  learned_patience_ = {};
}

void Link::forget_command() {
  command_.reset();
  answered_ = greeted_ = complete_ = doubted_ = false;
}

void Link::back_off(Time now) {
  last_failed_ = true;
  retry_at_ = now + retry_pause_;
  retry_pause_ = std::clamp<Duration>(2 * retry_pause_, limits::first_retry, limits::last_retry);
}

} // namespace holdfast
