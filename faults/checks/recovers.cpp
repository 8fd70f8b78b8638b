#include "faults/checks/evidence.hpp"

namespace holdfast::faults {

namespace {

/// A dead connection is a fault until somebody tries it. On the `files` wire the cell itself does,
/// and if the kernel has gone with all its files, nothing can prove that the cell never reached it.
bool found_dead_connection(const Evidence& evidence, const Call& call) {
  return call.result->error_code == ErrorCode::kernel_died && call.result->ran == Ran::unknown &&
         evidence.settings().wire == Wire::files &&
         evidence.struck({}, call.made.time,
                         [](const Strike& strike) {
                           return strike.fault.kind == Fault::Kind::ssh_blackhole;
                         }) &&
         evidence.struck({}, call.made.time, [](const Strike& strike) {
           return strike.fault.wipe || strike.fault.kind == Fault::Kind::container_remove;
         });
}

} // namespace

void check_recovers(Evidence& evidence) {
  for (const auto& [target, cells] : evidence.cells()) {
    for (const CellStory& cell : cells) {
      const auto& result = cell.call->result;
      if (!cell.call->healed || !result || found_dead_connection(evidence, *cell.call)) {
        continue;
      }
      if (result->status != Status::success) {
        evidence.report(cell.call->step,
                        "with every fault over, it got `ran: " + std::string(name_of(result->ran)) +
                            "`: " + result->error);
      } else if (result->kernel.mode != KernelMode::session) {
        evidence.report(cell.call->step, "with every fault over, it still got no kernel");
      }
    }
  }
}

} // namespace holdfast::faults
