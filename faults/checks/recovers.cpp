#include "faults/checks/evidence.hpp"

namespace holdfast::faults {

void check_recovers(Evidence& evidence) {
  for (const auto& [target, cells] : evidence.cells()) {
    for (const CellStory& cell : cells) {
      const auto& result = cell.call->result;
      if (!cell.call->healed || !result) {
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
