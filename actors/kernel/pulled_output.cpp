#include "actors/kernel/pulled_output.hpp"

#include "protocol/base/limits.hpp"

namespace holdfast {

PulledOutput::PulledOutput(const KernelPlan& plan, CellNumber cell,
                           std::shared_ptr<const WholeOutput> caller)
    : caller_(std::move(caller)), texts_{Inflow(plan, cell, 1), Inflow(plan, cell, 2)} {}

void PulledOutput::saw(const Frame& event) {
  if (event.verb == Verb::out || event.verb == Verb::err) {
    texts_.at(event.verb == Verb::out ? 0 : 1).advance_to(event.offset + event.payload.size());
  }
}

bool PulledOutput::take(Frame& piece, Time now) {
  return (piece.index == 1 || piece.index == 2) && texts_.at(piece.index - 1).take(piece, now);
}

std::vector<Frame> PulledOutput::pulls(Time now) {
  std::vector<Frame> frames;
  next_look_.reset();
  for (Inflow& text : texts_) {
    if (text.received() < limits::text_head_bytes) {
      continue;
    }
    const std::size_t backlog = caller_->backlog ? caller_->backlog() : 0;
    frames.push_back(
        text.pull(limits::held_output_bytes - std::min(limits::held_output_bytes, backlog), now));
    if (backlog > 0) {
      next_look_ = now + limits::backlog_poll;
    }
  }
  return frames;
}

void PulledOutput::restart() {
  for (Inflow& text : texts_) {
    text.restart();
  }
}

} // namespace holdfast
