#pragma once

#include "faults/scenario/scenario.hpp"

namespace holdfast::faults {

/// What one seed fixes for a whole scenario: its settings, its owners and its mix of faults.
struct Climate {
  Settings settings;
  std::vector<Place> places;
  /// A subset, often a small one: a rare bug needs the other faults out of its way.
  std::vector<Fault::Kind> faults;
  /// One cell in this many has faults of its own.
  std::size_t fault_odds = 1;
  std::size_t hosts = 1;
  bool overlaps = false;
  /// No single sleep, outage or pause lasts longer.
  Duration longest{};
};

/// What a real target can do, and has time for.
struct Restrictions {
  std::vector<Fault::Kind> faults;
  BackendAddress backend;
};

Climate draw_climate(std::uint64_t seed, const std::optional<Restrictions>& restrictions = {});
Step draw_step(const Climate& climate, std::uint64_t seed);

/// Ten cells; with `restrictions`, four short ones.
Scenario draw_scenario(std::uint64_t seed, const std::optional<Restrictions>& restrictions = {});

/// Every fault but `power_cut`, which loses writes that the promises rest on.
std::vector<Fault::Kind> promised_faults();

} // namespace holdfast::faults
