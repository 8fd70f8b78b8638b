#pragma once

#include "faults/play/arena.hpp"
#include "faults/sim/scheduler.hpp"

#include <utility>

namespace holdfast::faults {

/// What every part of one simulated run shares.
struct Universe {
  explicit Universe(std::uint64_t seed) : dice(seed), scheduler(dice) {}

  [[nodiscard]] Duration now() const { return scheduler.now(); }

  Dice dice;
  Scheduler scheduler;
  Truth truth;
  const History* history = nullptr;
  Audience* audience = nullptr;
};

/// A state that ends at a set time, or sooner if healed.
class Spell {
public:
  void cast(Duration until) { until_ = std::max(until_, until); }
  [[nodiscard]] bool holds(Duration now) const { return now < until_; }
  /// For a fault that strikes once: whether it was waiting to.
  bool use_up(Duration now) { return now < std::exchange(until_, {}); }

private:
  Duration until_{};
};

} // namespace holdfast::faults
