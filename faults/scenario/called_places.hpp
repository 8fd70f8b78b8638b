#pragma once

#include "faults/scenario/scenario.hpp"

#include <map>
#include <set>

namespace holdfast::faults {

/// The names that a scenario's calls use. A fault aimed at any other would pass for survived.
class CalledPlaces {
public:
  explicit CalledPlaces(const Scenario& scenario);

  [[nodiscard]] bool has(const Place& place) const;
  /// For a place that it lacks: which name is unknown, and the likely one.
  [[nodiscard]] std::string complaint(const Place& place) const;

private:
  using Names = std::set<std::string_view>;

  [[nodiscard]] std::string_view backend_of(const Place& place) const;

  const Scenario& scenario_;
  /// Each session's children.
  std::map<std::string_view, Names> sessions_;
  Names backends_;
};

/// Turns each fault that is aimed where no call goes on its own call, or on the latest cell.
void drop_stray_aims(Scenario& scenario);

} // namespace holdfast::faults
