#pragma once

#include "faults/scenario/scenario.hpp"

namespace holdfast::faults {

/// What one seed fixes for a whole scenario: its settings, its owners and its mix of faults.
struct ScenarioProfile {
  Settings settings;
  std::vector<Place> places;
  /// The faults to draw from. They are often few, because other faults would mask a rare bug.
  std::vector<Fault::Kind> faults;
  /// One cell in this many has faults of its own.
  std::size_t fault_odds = 1;
  std::size_t hosts = 1;
  bool overlaps = false;
  /// No single sleep, outage or pause lasts longer.
  Duration longest{};
  bool separate_machines = false;
  /// Many of its cells are long, or print a lot.
  bool bulky = false;
  /// It has operations among its cells, and cells whose caller wants their whole output.
  bool operates = false;
  /// Some of those cells print more than their log keeps.
  bool floods = false;
  std::set<std::size_t> hosts_without_checkpoints;
  /// It has `save`, `restore` and `fork` steps.
  bool copies = false;
  /// Values that its cells set now and then, and that give a checkpoint trouble.
  std::vector<std::string_view> awkward_values;

  [[nodiscard]] bool keeps_variables() const {
    return copies || settings.checkpoint != Checkpoint::off;
  }
};

/// Limits a scenario to what a real target can produce, which rules out transfers, `set` and `get`,
/// and keeps it short.
struct Restrictions {
  std::vector<Fault::Kind> faults;
  BackendAddress backend;
};

ScenarioProfile draw_profile(std::uint64_t seed,
                             const std::optional<Restrictions>& restrictions = {});
Step draw_step(const ScenarioProfile& profile, std::uint64_t seed);

/// Draws a scenario of ten cells, or of four short ones if there are `restrictions`.
Scenario draw_scenario(std::uint64_t seed, const std::optional<Restrictions>& restrictions = {});

/// Every kind of fault that any backend can have, since the promises hold under all of them.
std::vector<Fault::Kind> promised_faults();

} // namespace holdfast::faults
