#pragma once

#include "faults/trace/traced_run.hpp"

namespace holdfast::faults {

/// The choices that a trace leaves open, which the importer searches through.
struct Guesses {
  /// Kernels go idle by a fault, rather than by the clock, which the simulator's delays shift.
  bool idle_by_fault = false;
  /// For each of the run's calls, bits of `variant`.
  std::vector<unsigned> variants;
};

/// A step, and when it happened in the trace.
struct TimedStep {
  Duration time{};
  /// When its caller stopped waiting; empty if the trace ends first.
  std::optional<Duration> done;
  Step step;
  /// An index into `TracedRun::calls`, if the step is one of them.
  std::optional<std::size_t> call;
  /// The least time before the next step.
  Duration rest{};
};

/// One set of settings for all of the run's hosts, which may have had different ones.
Settings common_settings(const TracedRun& run, const Guesses& guesses);

/// The calls, and the faults that would explain their results, in the order of time.
std::vector<TimedStep> infer_steps(const TracedRun& run, const Guesses& guesses,
                                   const Settings& settings);

} // namespace holdfast::faults
