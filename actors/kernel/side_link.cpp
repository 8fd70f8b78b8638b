#include "actors/kernel/side_link.hpp"

namespace holdfast {

void SideLink::work(Time now, bool wanted, bool reply_due) {
  if (wanted && listening()) {
    link_.check_silence(now);
    link_.work(now, opening_, {.follow = next_event_, .reply_due = reply_due});
  } else {
    link_.close();
    link_.rest(now);
  }
}

Answer SideLink::read(Frame frame, Time now, bool secrets_known) {
  link_.heard(frame, now);
  if (frame.verb == Verb::hello) {
    return answers_.read(std::move(frame));
  }
  const bool event = is_event(frame.verb) && frame.cell == next_event_.cell;
  const bool not_there = frame.verb == Verb::gone || frame.verb == Verb::failed;
  const bool frames_lost =
      event && (frame.index > next_event_.index || !link_.greeted() || !secrets_known);
  if (not_there || frames_lost) {
    // The process may not be listening yet, and only the main command can tell that it has ended.
    link_.reject(now);
  } else if (event && frame.index == next_event_.index) {
    return take_event(std::move(frame));
  }
  return NoAnswer{};
}

Answer SideLink::take_event(Frame event) {
  ++next_event_.index;
  if (event.verb == Verb::finished) {
    state_ = State::cell_finished;
  }
  const bool wanted = event.verb == Verb::call || event.verb == Verb::started;
  if ((wanted || event.verb == Verb::skip) && event.index == calls_carried_until_) {
    ++calls_carried_until_;
  }
  return wanted ? Answer{std::move(event)} : NoAnswer{};
}

} // namespace holdfast
