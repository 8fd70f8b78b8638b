#include "actors/runtime/running_clock.hpp"

#include "protocol/base/limits.hpp"

namespace holdfast {

Time RunningClock::now() const {
  const Time time = world_.now();
  const Duration gap = time - std::exchange(last_seen_, time);
  if (beating_ && gap > limits::longest_running_gap) {
    // One beat still counts, so that deadlines come even if every beat is late.
    stopped_for_ += gap - limits::host_heartbeat;
  }
  return time - stopped_for_;
}

void RunningClock::begin_waiting() {
  ++waiting_;
  if (!beating_) {
    beat();
  }
}

void RunningClock::beat() {
  const Time time = now();
  beating_ = waiting_ > 0;
  if (!beating_) {
    return;
  }
  if (!heartbeat_) {
    heartbeat_ = world_.make_alarm([this] { beat(); });
  }
  heartbeat_->set(in_world_time(time + limits::host_heartbeat));
}

void RunningClock::stop_heartbeat() {
  heartbeat_.reset();
  beating_ = false;
}

} // namespace holdfast
