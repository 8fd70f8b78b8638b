#pragma once

#include "protocol/model/time.hpp"

#include <deque>
#include <functional>
#include <future>
#include <map>

namespace holdfast::faults {

/// A real run's clock, its timers, and its slow work. Jobs run on the caller's thread.
class Agenda {
public:
  using Job = std::function<void()>;

  [[nodiscard]] Duration now() const { return std::chrono::steady_clock::now() - began_; }
  void after(Duration delay, Job job) { timers_.emplace(now() + delay, std::move(job)); }
  /// Runs `work` on another thread, after all earlier work, and then `job`. Meanwhile events go on
  /// being heard, and so get their true times.
  void in_background(Job work, Job job = {});
  [[nodiscard]] bool busy() const { return !errands_.empty(); }

  /// Throws what background work threw.
  void run_due();
  [[nodiscard]] Duration time_to_next() const;

private:
  struct Errand {
    Job work;
    Job job;
  };

  Time began_ = std::chrono::steady_clock::now();
  std::multimap<Duration, Job> timers_;
  std::deque<Errand> errands_;
  /// Of the first errand.
  std::future<void> running_;
};

} // namespace holdfast::faults
