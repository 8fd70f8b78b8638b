#pragma once

#include "protocol/base/time.hpp"

#include <deque>
#include <functional>
#include <future>
#include <map>

namespace holdfast::faults {

/// The clock, timers and background work of a real run. Jobs run on the caller's thread.
class RealScheduler {
public:
  using Job = std::function<void()>;

  [[nodiscard]] Duration now() const { return std::chrono::steady_clock::now() - began_; }
  void after(Duration delay, Job job) { timers_.emplace(now() + delay, std::move(job)); }
  /// Runs `work` on another thread, after all earlier work, and then runs `job`. Events are still
  /// read meanwhile, so their times stay accurate.
  void in_background(Job work, Job job = {});
  [[nodiscard]] bool busy() const { return !tasks_.empty(); }

  /// Runs the timers that are due, and starts the next background work. Rethrows what such work
  /// threw.
  void run_due();
  [[nodiscard]] Duration time_to_next() const;

private:
  struct Task {
    Job work;
    Job job;
  };

  Time began_ = std::chrono::steady_clock::now();
  std::multimap<Duration, Job> timers_;
  std::deque<Task> tasks_;
  /// The work of the first task, once it has been started.
  std::future<void> running_;
};

} // namespace holdfast::faults
