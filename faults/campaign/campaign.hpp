#pragma once

#include "faults/checks/checks.hpp"
#include "faults/checks/probes.hpp"

#include <functional>

namespace holdfast::faults {

struct Failure {
  Scenario scenario;
  Violation violation;
};

/// The totals of many runs. They don't depend on the order in which the runs ended.
struct Tally {
  std::uint64_t runs = 0;
  std::uint64_t violations = 0;
  std::uint64_t cells = 0;
  double simulated_seconds = 0;
  std::uint64_t history_hash = 0;
  Probes probes;
  /// The failures with the lowest seeds, `kept_failures` at most.
  std::vector<Failure> failures;

  static constexpr std::size_t kept_failures = 5;

  void add(const Scenario& scenario, const History& history, const std::vector<Violation>& found);
  void add(const Tally& other);
};

struct Campaign {
  std::uint64_t first_seed = 1;
  std::uint64_t seeds = 1000;
  std::size_t jobs = 1;
  /// Asked after each batch of seeds, with the totals so far; false ends the campaign early.
  std::function<bool(const Tally&)> carry_on;
};

/// Simulates one drawn scenario per seed, and some of them twice, to see that they repeat exactly.
/// Stops early once `Tally::kept_failures` have failed.
Tally run_campaign(const Campaign& campaign);

/// The first violation when the scenario is simulated; of `promise` only, if that is given.
std::optional<Violation> first_violation(const Scenario& scenario, std::string_view promise = {});

using FindViolation = std::function<std::optional<Violation>(const Scenario&)>;

/// Simplifies the scenario for as long as `find_same` still finds a violation in it.
Failure shrink_failure(Failure failure, const FindViolation& find_same);
/// Simplifies the scenario for as long as it still breaks the same promise.
Failure shrink_failure(Failure failure);

/// Calls `work` with each number below `count`, on up to `jobs` threads, until it returns false.
void in_parallel(std::size_t jobs, std::uint64_t count,
                 const std::function<bool(std::uint64_t)>& work);

} // namespace holdfast::faults
