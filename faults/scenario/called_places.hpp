#pragma once

#include "faults/scenario/scenario.hpp"

#include <map>
#include <set>

namespace holdfast::faults {

/// The sessions, children and backends that a scenario's calls use. A fault aimed at any other
/// would hit nothing, and the scenario would seem to have survived it.
class CalledPlaces {
public:
  explicit CalledPlaces(const Scenario& scenario);

  [[nodiscard]] bool has(const Place& place) const;
  /// For a place that no call uses: a message with the unknown name and a likely correction.
  [[nodiscard]] std::string complaint(const Place& place) const;

private:
  using Names = std::set<std::string_view>;

  [[nodiscard]] std::string_view backend_of(const Place& place) const;

  const Scenario& scenario_;
  /// Each session's children.
  std::map<std::string_view, Names> sessions_;
  Names backends_;
};

/// Clears the place of each fault that is aimed where no call goes. The fault then hits its own
/// call, or the latest cell.
void drop_stray_aims(Scenario& scenario);

} // namespace holdfast::faults
