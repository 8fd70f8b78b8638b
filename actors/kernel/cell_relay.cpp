#include "actors/kernel/cell_relay.hpp"

namespace holdfast {

void CellRelay::begin(std::optional<Authority> authority, Duration timeout) {
  authority_ = std::move(authority);
  timeout_ = timeout;
  dispatched_ = 0;
}

void CellRelay::take(Frame event, Time now) {
  if (event.verb == Verb::skip || finished_) {
    return;
  }
  if (event.verb != Verb::call && event.verb != Verb::finished) {
    if (event.verb == Verb::started && !started_at_) {
      started_at_ = now;
    }
    output_.push_back(std::move(event));
    return;
  }
  const Verb verb = event.verb;
  const auto document = assembler_.add(std::move(event));
  if (!document) {
    return;
  }
  if (verb == Verb::finished) {
    finished_ = parse_finished(*document).value_or(
        Finished{.error = "The cell ended, but the kernel's report on it could not be read"});
  } else if (auto call = parse_call(*document)) {
    calls_.push_back(std::move(*call));
  }
}

void CellRelay::flush(Time now, bool serve_calls) {
  if (!output_.empty()) {
    port_.tell_session(CellEvents{kernel_, std::exchange(output_, {})});
  }
  if (!serve_calls) {
    // The calls are kept: if only the greeting was lost, the next command can still serve them.
    return;
  }
  // A slow link can deliver a call long after the far side has timed its cell out.
  const bool in_time = started_at_ && now < *started_at_ + timeout_;
  for (CallDocument& call : std::exchange(calls_, {})) {
    if (!authority_ || !in_time || finished_) {
      break;
    }
    if (!waits_for_poller()) {
      poller_ = Armed{};
      port_.arm_poller(*authority_);
    }
    unanswered_.insert(call.id);
    port_.tell_poller(std::move(call));
  }
}

void CellRelay::count_dispatch() {
  port_.tell_session(ToolsCounted{kernel_, ++dispatched_});
}

void CellRelay::end(CellEnded report) {
  flush({}, false);
  authority_.reset();
  started_at_.reset();
  finished_.reset();
  assembler_ = {};
  calls_.clear();
  unanswered_.clear();
  if (waits_for_poller()) {
    poller_ = Disarming{std::move(report)};
    port_.tell_poller(Disarm{});
  } else {
    port_.tell_session(std::move(report));
  }
}

void CellRelay::poller_ended() {
  if (auto* disarming = std::get_if<Disarming>(&poller_)) {
    port_.tell_session(std::move(disarming->report));
  }
  poller_ = NoPoller{};
}

} // namespace holdfast
