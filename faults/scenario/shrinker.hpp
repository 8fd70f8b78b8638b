#pragma once

#include "faults/scenario/scenario.hpp"

#include <functional>

namespace holdfast::faults {

/// The scenarios that are one cut simpler than a given one, the boldest cuts first. Each is built
/// only when it is asked for, since a long scenario has many. `shrink` and RapidCheck both walk it.
class SimplerScenarios {
public:
  /// Each cut comes this many times in a row, first with the scenario's own seed and then with
  /// others: a race that needed one schedule needs another once a step is gone.
  static constexpr std::size_t schedules_per_cut = 12;

  explicit SimplerScenarios(Scenario whole);

  [[nodiscard]] std::size_t size() const { return cuts_.size() * schedules_per_cut; }
  [[nodiscard]] Scenario at(std::size_t place) const;

private:
  /// Adds a cut that sets a field to `plain`. `field` finds that field in any copy of the scenario.
  template <class Field, class Value> void offer_plain(Field field, const Value& plain);
  void cut_steps();
  void cut_lists(std::size_t index);
  void cut_options(std::size_t index);
  void cut_settings();

  Scenario whole_;
  std::vector<std::function<void(Scenario&)>> cuts_;
};

/// Simplifies the scenario for as long as `still_fails` holds for the result.
Scenario shrink(Scenario scenario, const std::function<bool(const Scenario&)>& still_fails);

} // namespace holdfast::faults
