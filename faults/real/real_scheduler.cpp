#include "faults/real/real_scheduler.hpp"

namespace holdfast::faults {

using namespace std::chrono_literals;

void RealScheduler::in_background(Job work, Job job) {
  tasks_.push_back({std::move(work), std::move(job)});
}

void RealScheduler::run_due() {
  while (!timers_.empty() && timers_.begin()->first <= now()) {
    timers_.extract(timers_.begin()).mapped()();
  }
  if (running_.valid() && running_.wait_for(0s) == std::future_status::ready) {
    const Job job = std::move(tasks_.front().job);
    tasks_.pop_front();
    running_.get();
    if (job) {
      job();
    }
  }
  if (busy() && !running_.valid()) {
    running_ = std::async(std::launch::async, tasks_.front().work);
  }
}

Duration RealScheduler::time_to_next() const {
  const Duration longest = busy() ? Duration{2ms} : Duration::max();
  return timers_.empty() ? longest : std::min(longest, timers_.begin()->first - now());
}

} // namespace holdfast::faults
