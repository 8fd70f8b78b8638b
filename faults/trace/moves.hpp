#pragma once

#include "faults/trace/incident.hpp"

namespace holdfast::faults {

/// All that a trace leaves open.
struct Guesses {
  /// Kernels go idle by a fault, rather than by the clock, which the simulator's delays shift.
  bool idle_by_fault = false;
  /// For each of the incident's calls, bits of `variant`.
  std::vector<unsigned> variants;
};

/// A step, and when it happened in the trace.
struct Move {
  Duration time{};
  /// When its caller stopped waiting; empty if the trace ends first.
  std::optional<Duration> done;
  Step step;
  /// A place in `Incident::calls`, if the step is one of them.
  std::optional<std::size_t> call;
  /// The least time before the next step.
  Duration rest{};
};

/// One set for all of the incident's hosts, which may have had different ones.
Settings common_settings(const Incident& incident, const Guesses& guesses);

/// The calls, and the faults that would explain their results, in the order of time.
std::vector<Move> infer_moves(const Incident& incident, const Guesses& guesses,
                              const Settings& settings);

} // namespace holdfast::faults
