#pragma once

#include "faults/sim/model_store.hpp"

#include <list>

namespace holdfast::faults {

/// One host's jobs on the state directory and on the data of operations. Each takes effect when the
/// disk gets to it.
class StoreLanes {
public:
  StoreLanes(SimulationState& simulation, ModelDisk& disk, HostLife host)
      : simulation_(simulation), disk_(disk), host_(host) {}

  /// `done` may be empty.
  void add(const std::string& lane, std::function<void()> job, std::function<void()> done);
  /// For a job to call: it ends only after `time`, and holds up its lane meanwhile.
  void stall(Duration time) { stall_ = time; }
  /// Lets every stalled job end.
  void heal();
  /// Restarts the timers of the jobs under way, because the host has resumed or the disk is fast
  /// again.
  void restart();
  [[nodiscard]] bool busy() const;

private:
  struct Job {
    std::function<void()> work;
    std::function<void()> done;
  };

  struct Lane {
    std::list<Job> jobs;
    Duration stalled_until{};
    /// Counts the timers that were set, so that all but the latest can be ignored.
    std::uint64_t timers = 0;
  };

  void begin_first(Lane& lane);

  SimulationState& simulation_;
  ModelDisk& disk_;
  HostLife host_;
  std::map<std::string, Lane> lanes_;
  Duration stall_{};
};

} // namespace holdfast::faults
