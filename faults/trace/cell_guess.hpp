#pragma once

#include "faults/trace/traced_run.hpp"

namespace holdfast::faults {

/// Choices that a trace leaves open about one cell, as bits. The importer tries them in turn.
namespace variant {
/// Its faults last for as long as a call can, and the next step waits until they are over.
inline constexpr unsigned stretched = 1;
/// The less usual cause of the same events: a stall for a drop, a wiped restart for a dead kernel.
inline constexpr unsigned other_cause = 2;
inline constexpr unsigned count = 4;
} // namespace variant

struct CellGuess {
  Step step;
  /// A fault that must have struck a moment before the call.
  std::optional<Fault> before;
  /// How long after the answer the step's faults may still last.
  Duration linger{};
};

/// The actions and faults that would give the cell its result. `next` is the next cell in the same
/// place, which tells what became of one that nobody saw to its end.
CellGuess guess_cell(const TracedRun& run, const TracedCall& cell, const TracedCall* next,
                     unsigned variant);

/// `fault`, set off by the last of the cell's protocol steps before `time`.
Fault timed_within(const TracedCall& cell, Duration time, Fault fault);

/// Whether the loss that the cell reports is that of the kernel that it ran in.
bool died_with_cell(const TracedCall& cell);

/// The fault that ends a kernel with this cause, if it takes one.
std::optional<Fault> fault_for_cause(std::string_view cause, unsigned variant);

/// Rounds down to milliseconds, so that the scenario is easy to read.
Duration rounded(Duration duration);

} // namespace holdfast::faults
