#include "actors/kernel/inflow.hpp"

#include <algorithm>

namespace holdfast {

bool uses_raw_frames(const KernelPlan& plan) {
  return plan.wire == Wire::stream && traits_of(plan.target.backend).passes_all_bytes;
}

Inflow::Inflow(const KernelPlan& plan, CellNumber cell, std::uint64_t index)
    : window_(plan.wire), pull_{.verb = Verb::pull,
                                .cell = cell,
                                .index = index,
                                .payload = uses_raw_frames(plan) ? "raw" : ""} {}

Frame Inflow::pull(std::size_t room, Time now) {
  const std::size_t window = window_.size();
  const std::uint64_t total = received() + std::min(window, room);
  // Asking in quarters of a window keeps the link full, and the frames that ask few.
  if (total >= pull_.total + window / 4) {
    pull_.total = total;
    most_asked_ = std::max(most_asked_, total);
    if (room >= window) {
      window_.filled(total, now);
    }
  }
  return pull_;
}

bool Inflow::take(Frame& piece, Time now) {
  const std::uint64_t end = piece.offset + piece.payload.size();
  if (piece.offset > received() || end > std::max(most_asked_, received())) {
    return false;
  }
  piece.payload.erase(0, received() - piece.offset);
  piece.offset = received();
  advance_to(end);
  window_.arrived(end, now);
  return true;
}

void Inflow::advance_to(std::uint64_t offset) {
  pull_.offset = std::max(pull_.offset, offset);
  pull_.total = std::max(pull_.total, offset);
}

void Inflow::restart() {
  window_.restart();
  pull_.total = received();
}

} // namespace holdfast
