#include "actors/kernel/outflow.hpp"

#include "actors/kernel/inflow.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>
#include <utility>

namespace holdfast {

Outflow::Outflow(const KernelPlan& plan, DataPump& pump, Outbox& outbox)
    : pump_(pump), outbox_(outbox), raw_(uses_raw_frames(plan)),
      largest_piece_(raw_                       ? limits::raw_frame_bytes
                     : plan.wire == Wire::files ? limits::piece_bytes
                                                : limits::frame_payload_bytes),
      window_(plan.wire) {}

void Outflow::read_ahead() {
  pump_.read_until(taken_ + window_.size() + limits::input_read_bytes);
}

void Outflow::send(std::uint64_t id, Time now) {
  const std::size_t most = std::clamp(window_.size() / 4, limits::smallest_window, largest_piece_);
  // A piece goes only if all of it fits, or else they would get ever smaller.
  while (sent_ < pump_.read_so_far() && sent_ + most <= taken_ + window_.size()) {
    const std::string_view piece = pump_.input_at(sent_).substr(0, most);
    if (raw_) {
      outbox_.add_raw({.verb = Verb::input, .index = id, .offset = sent_}, piece);
    } else {
      outbox_.add(
          {.verb = Verb::input, .index = id, .offset = sent_, .payload = std::string(piece)});
    }
    sent_ += piece.size();
    most_sent_ = std::max(most_sent_, sent_);
    if (sent_ + most > taken_ + window_.size()) {
      window_.filled(sent_, now);
    }
  }
  if (sent_ == pump_.read_so_far() && pump_.read_all() && !std::exchange(end_sent_, true)) {
    outbox_.add({.verb = Verb::input, .index = id, .offset = sent_});
  }
}

bool Outflow::confirm(std::uint64_t offset, Time now) {
  if (offset > most_sent_) {
    return false;
  }
  taken_ = std::max(taken_, offset);
  sent_ = std::max(sent_, taken_);
  window_.arrived(taken_, now);
  pump_.forget_input_before(taken_);
  return true;
}

void Outflow::restart() {
  outbox_.remove(Verb::input);
  window_.restart();
  sent_ = taken_;
  end_sent_ = false;
}

} // namespace holdfast
