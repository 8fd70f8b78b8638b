#pragma once

#include "faults/checks/checks.hpp"
#include "faults/real/real_target.hpp"

namespace holdfast::faults {

/// How well the simulator reproduces the outcomes of a real run.
struct Comparison {
  /// How many of the scenario's own steps got a real result.
  std::size_t outcomes = 0;
  /// How many of those the simulator gave for the scenario as written, without added delays.
  std::size_t as_written = 0;
  std::uint64_t seeds = 0;
  /// One for each real outcome that no seed gave; its `promise` is `conformance`.
  std::vector<Violation> unmatched;
};

/// Simulates the scenario, less its skipped faults, until each step has had its real outcome:
/// `status`, `ran`, `reused`, `state_lost` and `cause`. Later seeds add delays of up to the run's
/// lag, as real faults and deadlines strike late and real work takes time.
Comparison compare_with_simulator(const RealRun& run);

} // namespace holdfast::faults
