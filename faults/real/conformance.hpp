#pragma once

#include "faults/checks/checks.hpp"
#include "faults/real/real_target.hpp"

namespace holdfast::faults {

/// Whether the simulator can do what a real target did.
struct Comparison {
  /// The real results of the scenario's own steps.
  std::size_t outcomes = 0;
  /// Those of them that the file as written gave, without added delays.
  std::size_t as_written = 0;
  std::uint64_t seeds = 0;
  /// One for each real outcome that no seed gave; its `promise` is `conformance`.
  std::vector<Violation> strangers;
};

/// Simulates the scenario, less its skipped faults, until each step has had its real outcome:
/// `status`, `ran`, `reused`, `state_lost` and `cause`. Later seeds add delays of up to the run's
/// lag, as real faults and deadlines strike late and real work takes time.
Comparison compare_with_simulator(const RealRun& run);

} // namespace holdfast::faults
