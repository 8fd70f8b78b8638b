#pragma once

#include "actors/platform/real_world.hpp"
#include "actors/runtime/engine.hpp"
#include "protocol/schema/setting_table.hpp"

#include <future>
#include <mutex>
#include <thread>

namespace holdfast_v1 {

/// A world and its engine, which live and die on a thread that takes no signals.
class HostThread {
public:
  using Job = std::function<void(holdfast::Engine&)>;

  /// Throws what making the world throws. `stop` must follow.
  void start(const holdfast::AllSettings& settings, holdfast::ClientExecutor executor);
  /// From any thread. Once the host has stopped, jobs are destroyed without being run.
  void post(Job job);
  /// Only for a job, since the world lives on the host's thread.
  holdfast::RealWorld& world() { return *world_; }
  /// Leaves in good order, and waits for that.
  void stop();

private:
  void serve(holdfast::RealWorld& world, holdfast::Engine& engine);

  std::mutex mutex_;
  /// Both are null unless the loop runs.
  holdfast::RealWorld* world_ = nullptr;
  holdfast::Engine* engine_ = nullptr;
  std::promise<void> started_;
  std::thread thread_;
};

} // namespace holdfast_v1
