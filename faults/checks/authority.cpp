#include "faults/checks/evidence.hpp"

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

/// Whether the cell may have ended while its tool call was on the way, which no host can know.
bool was_in_transit(const Evidence& evidence, const CellHistory& cell, Duration ended,
                    Duration now) {
  const Duration transit = 500ms + evidence.truth().tolerance;
  using enum Fault::Kind;
  const FaultTimes& faults = evidence.faults();
  // What a slow link has queued still takes a while to arrive once the link is fast again.
  return now <= ended + transit ||
         faults.struck(cell.call->target, {ssh_stall, container_pause}, now - transit, now) ||
         faults.struck(cell.call->target, {slow_link}, now - 4 * transit, now) ||
         faults.suspended(cell.call->host, now - transit, now) > Duration{};
}

} // namespace

void check_authority(Evidence& evidence) {
  std::map<StepIndex, std::size_t> made;
  for (const Dispatch& dispatch : evidence.history().dispatches) {
    const CellHistory& cell = evidence.cell(dispatch.step);
    const CellRequest& request = cell.step->request;
    const Truth::Run* run = cell.run();
    const std::string call = "its call of `" + dispatch.tool + "` was dispatched ";
    if (std::ranges::count(request.tools, dispatch.tool, &Tool::name) == 0) {
      evidence.report(dispatch.step, call + "though that is not on its list");
    } else if (++made[dispatch.step] >
               request.max_tool_calls.value_or(evidence.settings().max_tool_calls)) {
      evidence.report(dispatch.step, call + "past its budget");
    } else if (cell.call->result && cell.call->result->status != Status::running &&
               dispatch.when > cell.call->answers[0]) {
      evidence.report(dispatch.step, call + "after its result");
    } else if (run == nullptr ||
               (run->ended && !was_in_transit(evidence, cell, *run->ended, dispatch.when.time))) {
      evidence.report(dispatch.step, call + "when the cell was not running");
    }
  }
  for (const auto& [step, call] : evidence.history().calls) {
    const bool final = call.result && call.result->status != Status::running &&
                       evidence.history().steps[step].kind == Step::Kind::cell;
    if (const auto count = made.find(step);
        final && call.result->tool_calls_made > (count == made.end() ? 0 : count->second)) {
      evidence.report(step, "`tool_calls_made` counts calls that were not dispatched");
    }
  }
}

} // namespace holdfast::faults
