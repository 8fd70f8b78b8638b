#pragma once

#include "faults/campaign/campaign.hpp"

namespace holdfast::faults {

/// One fault at one protocol step of the sweep's session.
struct SweepPoint {
  Fault::Kind fault;
  std::string_view moment;
  /// Of the runs in which it was alone: how the cell ended, as an `error_code`, `success`,
  /// `per_call`, `no_answer` (its host went, or it was cancelled), each with `+lost` if a loss was
  /// told.
  std::map<std::string, std::uint64_t> outcomes;
  /// Runs that it took part in and that broke a promise, alone and in pairs.
  std::uint64_t violations = 0;
};

struct Sweep {
  std::vector<std::string_view> moments;
  /// By fault, then by moment.
  std::vector<SweepPoint> points;
  std::uint64_t single_runs = 0;
  Tally tally;
};

/// Injects every fault at every protocol step of a short session, on both wires: singly, then with
/// `pairs` in every pair. `progress` gets the points done and their number.
Sweep run_sweep(std::size_t jobs, bool pairs,
                const std::function<void(std::uint64_t, std::uint64_t)>& progress = {});

} // namespace holdfast::faults
