#pragma once

#include "faults/campaign/campaign.hpp"

namespace holdfast::faults {

/// One fault at one protocol step of the sweep's session.
struct SweepPoint {
  Fault::Kind fault;
  std::string_view moment;
  /// Counts how the cell ended when this was the only fault. A key is an `error_code`, `success`,
  /// `per_call` or `no_answer` (its host ended, or it was cancelled), with `+lost` added if a loss
  /// was reported.
  std::map<std::string, std::uint64_t> outcomes;
  /// How many runs with this fault broke a promise, counting pairs too.
  std::uint64_t violations = 0;
};

struct Sweep {
  std::vector<std::string_view> moments;
  /// Sorted by fault, then by moment.
  std::vector<SweepPoint> points;
  std::uint64_t single_runs = 0;
  Tally tally;
};

/// Injects every fault at every protocol step of a short session, on both wires: singly, then with
/// `pairs` in every pair. `progress` gets the points done and their number.
Sweep run_sweep(std::size_t jobs, bool pairs,
                const std::function<void(std::uint64_t, std::uint64_t)>& progress = {});

} // namespace holdfast::faults
