#pragma once

#include "tools/sim/chaos/strike_plan.hpp"
#include "tools/sim/chaos/throwaway_target.hpp"

namespace holdfast::sim::chaos {

/// Follows each cell by the host's events, and carries out the plan's strike at its moment.
class Striker {
public:
  Striker(const StrikePlan& plan, ThrowawayTarget& target) : plan_(plan), target_(target) {}

  void on_event(std::string_view what, const std::string& owner, const std::string& cell);
  /// That kernel is held at the start of a cell.
  void on_held(const std::string& kernel);
  /// Strikes the held cells that are ready for it. False while one is not, and must stay held.
  bool strike_held_cells();
  /// Strikes now. Without `owner`, it is that of the latest cell. Throws `UsageError`.
  void inject(const faults::Fault& fault, const std::optional<std::string>& owner);

  [[nodiscard]] bool saw_a_cell() const { return !owners_.empty(); }
  /// A line for each strike since the last call.
  std::string take_reports() { return std::exchange(reports_, {}); }

private:
  struct Counts {
    std::uint64_t owner = 0;
    std::uint64_t cells = 0;
  };

  struct MarkedCell {
    Strike strike;
    std::string owner;
    std::uint64_t number = 0;
    bool sent = false;
    bool started = false;
    std::optional<Duration> held_since;
  };

  void carry_out(const MarkedCell& cell, std::string_view moment);

  const StrikePlan& plan_;
  ThrowawayTarget& target_;
  std::map<std::string, Counts> owners_;
  std::string latest_owner_;
  /// The cells whose strike is still to come, by id.
  std::map<std::string, MarkedCell> marked_;
  std::string reports_;
};

} // namespace holdfast::sim::chaos
