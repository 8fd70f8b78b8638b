#include "faults/checks/evidence.hpp"

#include <set>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

// The docs give an ending kernel 3 s, not all of which are for its exit handlers.
constexpr Duration time_for_handlers = 2500ms;

bool was_killed(const FaultTimes& faults, const Truth::Namespace& space) {
  using enum Fault::Kind;
  return faults.killed_supervisor(space.target, space.born, *space.died) ||
         faults.struck(space.target, {oom, kill, container_pause}, space.born, *space.died);
}

} // namespace

/// A kernel that Holdfast ends between cells gets to finish its exit handlers.
void check_orderly_end(Evidence& evidence) {
  std::set<Target> killed_in_a_cell;
  for (const auto& [step, call] : evidence.history().calls) {
    if (call.result && (call.result->kernel.cause == Cause::timeout ||
                        call.result->kernel.cause == Cause::interrupt)) {
      killed_in_a_cell.insert(call.target);
    }
  }
  const Truth& truth = evidence.truth();
  for (const auto& [index, run] : evidence.last_runs()) {
    const Truth::Namespace& space = truth.namespaces[index];
    // A real cell has ended a moment before its supervisor knows, and may be killed in between.
    const bool killed_for_cell = run->ended == space.died ||
                                 (space.cause.empty() && killed_in_a_cell.contains(space.target));
    if (space.died && space.exit_work > Duration{} &&
        space.exit_work + truth.tolerance <= time_for_handlers && !killed_for_cell &&
        !was_killed(evidence.faults(), space)) {
      evidence.report(run->step, "its kernel was ended before its exit handlers had finished");
    }
  }
}

} // namespace holdfast::faults
