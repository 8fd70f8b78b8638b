#include "actors/kernel/polling_link.hpp"

#include "protocol/base/limits.hpp"

#include <algorithm>
#include <utility>

namespace holdfast {
namespace {

/// How long the far side waits for a first event.
Duration far_wait_for(const Link::Needs& needs) {
  if ((!needs.follow && needs.pulls.empty()) || needs.only_greeting) {
    return {};
  }
  return needs.reply_due ? Duration{limits::quick_poll_wait} : limits::poll_wait;
}

} // namespace

std::size_t files_input_limit(const BackendAddress& backend) {
  constexpr std::size_t room_for_last_pings = 128;
  const bool client = traits_of(backend).run_by_caller;
  return (client ? limits::client_input_bytes : limits::files_input_bytes) - room_for_last_pings;
}

PollingLink::PollingLink(KernelPort& port, Outbox& outbox, const KernelPlan& plan)
    : outbox_(outbox), dialer_(port, outbox, plan.connect_timeout),
      input_limit_(files_input_limit(plan.target.backend)) {}

void PollingLink::work(Time now, const Opening& opening, const Needs& needs) {
  if (dialer_.resume()) {
    // A command that is left from the last job has brought all that was needed of it.
    reply_ = Reply::complete;
  }
  if (!down() && reply_ == Reply::complete && now >= dialer_.last_heard() + allowed_silence()) {
    dialer_.distrust();
  }
  reply_due_ = needs.reply_due;
  if (down() && now >= launch_time()) {
    launch(now, opening, needs);
  }
}

void PollingLink::launch(Time now, Opening opening, const Needs& needs) {
  opening.wire = Wire::files;
  opening.follow = needs.follow;
  opening.wait = far_wait_for(needs);
  opening.linger =
      needs.prompt ? std::min<Duration>(opening.wait, limits::poll_linger) : opening.wait;
  poll_pause_ = awaits_caller() ? std::min<Duration>(2 * poll_pause_, limits::last_poll_pause)
                                : limits::first_poll_pause;
  outbox_.rewind();
  CommandInput input = opening_input(opening);
  std::string frames;
  for (const Frame& pull : needs.pulls) {
    append_frame(frames, pull);
  }
  take_frames(frames, input_limit_ - std::min(input_limit_, input.size()));
  if (outbox_.has_untaken()) {
    // The next command has more to bring, so this one must not wait.
    opening.wait = opening.linger = {};
    input = opening_input(opening);
  }
  input.frames += frames;
  reply_ = Reply::awaited;
  dialer_.launch(std::move(input), opening.wait, needs, now);
}

void PollingLink::take_frames(std::string& frames, std::size_t room) {
  // After a failure, greet before sending anything new, so that `ran: no` can still be proved.
  if (!outbox_.empty() && (!dialer_.last_failed() || outbox_.exposed())) {
    outbox_.take(frames, room);
    outbox_.append_ping(frames);
  }
}

std::optional<Time> PollingLink::next_wake() const {
  if (dialer_.resting()) {
    return dialer_.idle_deadline();
  }
  if (down()) {
    return launch_time();
  }
  if (dialer_.state() == Dialer::State::calling) {
    return std::nullopt;
  }
  return dialer_.last_heard() + allowed_silence();
}

Time PollingLink::launch_time() const {
  return awaits_caller() ? std::max(dialer_.retry_at(), poll_at_) : dialer_.retry_at();
}

Duration PollingLink::allowed_silence() const {
  return reply_ == Reply::complete ? limits::poll_exit : dialer_.stall() + limits::poll_wait;
}

void PollingLink::heard(const Frame& frame, Time now) {
  dialer_.heard(frame, now);
  if (frame.verb == Verb::end) {
    reply_ = Reply::complete;
    dialer_.reset_back_off();
  }
}

void PollingLink::bytes_moved(Time now) {
  if (!dialer_.resting() && reply_ == Reply::awaited) {
    dialer_.restart_silence(now);
  }
}

bool PollingLink::ended(const CommandEnded& end, Time now) {
  dialer_.ended(end);
  poll_at_ = now + poll_pause_;
  const bool failed = reply_ == Reply::awaited;
  if (failed) {
    dialer_.back_off(now);
  }
  return failed;
}

std::optional<TransportFailure> PollingLink::check_silence(Time now) {
  return reply_ == Reply::awaited ? dialer_.check_silence(allowed_silence(), now) : std::nullopt;
}

void PollingLink::reject(Time now) {
  close();
  dialer_.back_off(now);
}

void PollingLink::close() {
  dialer_.close();
  poll_at_ = {};
}

} // namespace holdfast
