#include "actors/kernel/flow_window.hpp"

#include "protocol/base/limits.hpp"

#include <algorithm>

namespace holdfast {

FlowWindow::FlowWindow(Wire wire)
    : wire_(wire), size_(wire == Wire::files ? limits::first_files_window : limits::first_window) {}

void FlowWindow::filled(std::uint64_t offset, Time now) {
  if (!probe_) {
    probe_ = {offset, now};
  }
}

void FlowWindow::arrived(std::uint64_t offset, Time now) {
  if (!probe_ || offset < probe_->offset) {
    return;
  }
  const Duration delay = now - probe_->began;
  probe_.reset();
  best_delay_ = std::min(best_delay_, delay);
  // On `files` a window may take several commands, each of which costs time without a queue.
  const bool files = wire_ == Wire::files;
  const Duration allowed =
      files ? 2 * limits::longest_queue
            : std::clamp<Duration>(best_delay_, limits::shortest_queue, limits::longest_queue);
  // Where even the best delay is long, most of it is a queue already.
  const Duration queued = delay - std::min<Duration>(best_delay_, limits::longest_queue);
  if (queued < allowed / 4) {
    size_ *= 2;
  } else if (queued < allowed) {
    size_ += size_ / 8;
  } else {
    const double share = to_seconds(delay - queued + allowed * 3 / 4) / to_seconds(delay);
    size_ = static_cast<std::size_t>(static_cast<double>(size_) * share);
  }
  size_ = std::clamp(size_, limits::smallest_window,
                     files ? limits::largest_files_window : limits::largest_window);
}

} // namespace holdfast
