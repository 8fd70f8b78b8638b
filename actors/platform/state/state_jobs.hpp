#pragma once

#include "actors/runtime/world.hpp"

#include <map>

namespace holdfast {

/// How a front end reaches the state directory without holding up the event loop.
class StateJobs {
public:
  /// Why the job failed, or was not waited for any longer.
  using Failure = std::optional<std::string>;
  using Done = std::function<void(const Failure&)>;

  explicit StateJobs(World& world) : world_(world) {}

  /// `job` runs on another thread and may outlive its caller, so it owns all that it touches.
  /// `done` follows once, on the loop, after `patience` at the latest.
  void run(const std::string& lane, std::function<void()> job, Duration patience, Done done);
  /// Calls `then` as soon as no `done` is owed, which may be at once.
  void when_idle(std::function<void()> then);

private:
  struct PendingJob {
    Done done;
    std::unique_ptr<Alarm> give_up;
  };

  void finish(std::uint64_t number, const Failure& failure);

  World& world_;
  std::map<std::uint64_t, PendingJob> pending_;
  std::uint64_t last_ = 0;
  std::function<void()> on_idle_;
};

} // namespace holdfast
