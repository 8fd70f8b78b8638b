#include "faults/sim/store_lanes.hpp"

namespace holdfast::faults {

void StoreLanes::add(const std::string& lane, std::function<void()> job,
                     std::function<void()> done) {
  Lane& queue = lanes_[lane];
  queue.jobs.push_back({std::move(job), std::move(done)});
  if (queue.jobs.size() == 1) {
    begin_first(queue);
  }
}

void StoreLanes::heal() {
  for (auto& [name, lane] : lanes_) {
    lane.stalled_until = {};
  }
  restart();
}

void StoreLanes::restart() {
  for (auto& [name, lane] : lanes_) {
    if (!lane.jobs.empty()) {
      begin_first(lane);
    }
  }
}

bool StoreLanes::busy() const {
  return std::ranges::any_of(lanes_, [](const auto& lane) { return !lane.second.jobs.empty(); });
}

void StoreLanes::begin_first(Lane& lane) {
  const Duration takes = std::max(disk_.access_time(), lane.stalled_until - simulation_.now());
  simulation_.scheduler.after(takes, [this, &lane, timer = ++lane.timers] {
    if (timer != lane.timers || simulation_.scheduler.is_held(host_)) {
      return;
    }
    Job job = std::move(lane.jobs.front());
    lane.jobs.pop_front();
    if (!lane.jobs.empty()) {
      begin_first(lane);
    }
    job.work();
    if (stall_ > Duration{}) {
      lane.stalled_until = simulation_.now() + std::exchange(stall_, {});
      lane.jobs.push_front({[] {}, std::move(job.done)});
      begin_first(lane);
    } else if (job.done) {
      job.done();
    }
  });
}

} // namespace holdfast::faults
