#include "actors/kernel/stream_link.hpp"

#include "actors/common/machine.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>
#include <utility>

namespace holdfast {

void StreamLink::work(Time now, const Opening& opening, const Needs& needs) {
  if (dialer_.resume()) {
    resume(now, needs.slept);
  }
  if (greeted()) {
    feed(now, needs.pulls);
  } else if (dialer_.state() == Dialer::State::down && now >= dialer_.retry_at()) {
    launch(now, opening, needs);
  }
}

void StreamLink::rest(Time now) {
  if (!dialer_.resting()) {
    rest_began_ = now;
  }
  if (const auto due = resting_ping_time(); due && now >= *due) {
    // The offset tells the kernel that this is no sign of a host that waits for an operation.
    std::string ping;
    append_frame(ping, {.verb = Verb::ping, .offset = 1});
    dialer_.write(std::move(ping), true);
    pinged_at_rest_ = true;
    if (kept_while_idle_ && now <= rest_began_ + limits::longest_rest) {
      dialer_.prolong_rest(now);
    }
  }
  dialer_.rest(now);
}

// Only an answer leads to the next ping, so a silent command is let go like any idle one.
std::optional<Time> StreamLink::resting_ping_time() const {
  if (!dialer_.resting() || !greeted() || pinged_at_rest_) {
    return std::nullopt;
  }
  return dialer_.last_heard() + limits::resting_ping;
}

void StreamLink::resume(Time now, bool slept) {
  const bool overdue = now > dialer_.last_heard() + limits::resting_ping + limits::trusted_quiet;
  const bool doubted = greeted() && (overdue || slept || suspected_ || trust_ == Trust::doubted);
  trust_ = doubted ? Trust::doubted : Trust::trusted;
  ping_wanted_ = doubted;
  // Few pings went out during the rest, so its silence is no stall.
  last_ping_ = now;
  dialer_.restart_silence(now);
}

void StreamLink::launch(Time now, Opening opening, const Needs& needs) {
  opening.wire = Wire::stream;
  opening.follow = needs.follow;
  trust_ = Trust::trusted;
  outbox_.rewind();
  pulled_.clear();
  dialer_.launch(opening_input(opening), {}, needs, now);
}

void StreamLink::feed(Time now, const std::vector<Frame>& pulls) {
  std::string bytes;
  for (const Frame& pull : pulls) {
    const auto allows_as_much = [&](const Frame& sent) {
      return sent.cell == pull.cell && sent.index == pull.index && sent.total == pull.total;
    };
    if (std::ranges::none_of(pulled_, allows_as_much)) {
      append_frame(bytes, pull);
    }
  }
  if (!bytes.empty()) {
    pulled_ = pulls;
  }
  if (trust_ == Trust::trusted) {
    outbox_.take(bytes, std::string::npos);
  }
  const bool pings = std::exchange(ping_wanted_, false) || now >= ping_time();
  if (pings) {
    outbox_.append_ping(bytes);
    last_ping_ = now;
  }
  if (!bytes.empty()) {
    dialer_.write(std::move(bytes), pings);
  }
}

std::optional<Time> StreamLink::next_wake() const {
  if (dialer_.resting()) {
    return earliest(dialer_.idle_deadline(), resting_ping_time());
  }
  if (dialer_.state() == Dialer::State::down) {
    return dialer_.retry_at();
  }
  if (dialer_.state() == Dialer::State::calling) {
    return std::nullopt;
  }
  const Time stalled_at = dialer_.last_heard() + allowed_silence();
  return greeted() ? std::min(stalled_at, ping_time()) : stalled_at;
}

Duration StreamLink::allowed_silence() const {
  return trust_ == Trust::doubted ? std::min(dialer_.stall(), dialer_.first_patience())
                                  : dialer_.stall();
}

// Pings go out even while output comes in: a late pong is how the backend sees a queue.
Time StreamLink::ping_time() const {
  return last_ping_ + dialer_.heartbeat();
}

void StreamLink::heard(const Frame& frame, Time now) {
  dialer_.heard(frame, now);
  suspected_ = pinged_at_rest_ = false;
  if (frame.verb == Verb::hello) {
    last_ping_ = now;
  } else if (frame.verb == Verb::pong) {
    trust_ = Trust::trusted;
  }
}

void StreamLink::bytes_moved(Time now) {
  if (!dialer_.resting()) {
    dialer_.restart_silence(now);
  }
}

// A stream's command has no natural end, so every end is a failure.
bool StreamLink::ended(const CommandEnded& end, Time now) {
  dialer_.ended(end);
  dialer_.back_off(now);
  return true;
}

std::optional<TransportFailure> StreamLink::check_silence(Time now) {
  return dialer_.check_silence(allowed_silence(), now);
}

void StreamLink::reject(Time now) {
  close();
  dialer_.back_off(now);
}

} // namespace holdfast
