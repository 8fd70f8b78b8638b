#pragma once

#include "faults/play/test_target.hpp"
#include "faults/sim/scheduler.hpp"

#include <utility>

namespace holdfast::faults {

/// What every part of one simulated run shares.
struct SimulationState {
  explicit SimulationState(std::uint64_t seed) : prng(seed), scheduler(prng) {}

  [[nodiscard]] Duration now() const { return scheduler.now(); }

  Prng prng;
  Scheduler scheduler;
  Truth truth;
  /// Each target that has been called, by the key of its record.
  std::map<std::string, Target> targets;
  const History* history = nullptr;
  RunListener* run_listener = nullptr;
};

/// The time during which a fault is active. Assigning an empty one heals the fault.
class FaultWindow {
public:
  void extend_to(Duration until) { until_ = std::max(until_, until); }
  [[nodiscard]] bool holds(Duration now) const { return now < until_; }
  /// For a fault that strikes only once: returns whether it was active, and ends it.
  bool use_up(Duration now) { return now < std::exchange(until_, {}); }

private:
  Duration until_{};
};

} // namespace holdfast::faults
