#include "faults/sim/bottleneck.hpp"

#include <algorithm>

namespace holdfast::faults {

void Bottleneck::narrow(std::size_t rate, Duration until) {
  rate_ = rate;
  fair_ = simulation_.prng.one_in(2);
  narrow_.extend_to(until);
}

void Bottleneck::heal() {
  narrow_ = {};
}

// A packet holds a tenth of a second's bytes: fine enough for the host's timers, and cheap to
// simulate.
std::size_t Bottleneck::packet_bytes() const {
  return rate_ / 10;
}

std::uint64_t Bottleneck::enqueue(Sender& sender) {
  if (std::ranges::find(senders_, &sender) == senders_.end()) {
    senders_.push_back(&sender);
  }
  if (!std::exchange(sending_, true)) {
    simulation_.scheduler.after({}, [this] { send_next(); });
  }
  return ++tickets_;
}

void Bottleneck::send_next() {
  for (Sender* sender : senders_) {
    while (!is_narrow() && sender->first_ticket()) {
      sender->send_first(std::nullopt);
    }
  }
  senders_.remove_if([](const Sender* sender) { return !sender->first_ticket(); });
  sending_ = !senders_.empty();
  if (sending_) {
    const auto rank = [this](const Sender* sender) {
      return std::pair(sender->is_upload() == uploaded_last_, sender->first_ticket());
    };
    const auto next = fair_ ? senders_.begin() : std::ranges::min_element(senders_, {}, rank);
    uploaded_last_ = (*next)->is_upload();
    senders_.splice(senders_.end(), senders_, next);
    simulation_.scheduler.after(senders_.back()->send_first(rate_), [this] { send_next(); });
  }
}

} // namespace holdfast::faults
