#pragma once

#include "faults/checks/checks.hpp"
#include "faults/trace/trace_file.hpp"

namespace holdfast::faults {

struct Import {
  Scenario scenario;
  /// How many steps have an `observed`.
  std::size_t outcomes = 0;
  /// The steps that end differently in the simulator, and how.
  std::map<StepIndex, std::vector<Mismatch>> differences;
  /// How many early calls were left out, because only the latest fit in a scenario.
  std::size_t calls_left_out = 0;
};

/// A scenario with the trace's calls and outcomes, and none of its names. Tries several
/// explanations in the simulator and keeps the best. Throws `UsageError` if there is no cell.
Import import_trace(const TraceFile& trace);

} // namespace holdfast::faults
