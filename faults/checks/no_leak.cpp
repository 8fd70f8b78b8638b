#include "faults/checks/evidence.hpp"

namespace holdfast::faults {
namespace {

bool outlives(const Evidence& evidence, const Truth::Run& run, Duration time) {
  const Truth::Namespace& space = evidence.truth().namespaces[run.space];
  return !space.throwaway && (!space.died || *space.died > time + evidence.truth().tolerance);
}

void check_closes(Evidence& evidence, const Target& target, const std::vector<CellStory>& cells) {
  for (const Call* close : evidence.closes(target)) {
    const bool survivor = !close->answers.empty() && !close->had_problems &&
                          std::ranges::any_of(cells, [&](const CellStory& cell) {
                            return cell.run() != nullptr &&
                                   cell.run()->started < close->made.time &&
                                   outlives(evidence, *cell.run(), close->answers[0].time);
                          });
    if (survivor) {
      evidence.report(close->step, "a kernel of " + target.owner.name() + " lived on after it");
    }
  }
}

} // namespace

void check_no_leak(Evidence& evidence) {
  for (const auto& [target, cells] : evidence.cells()) {
    const Truth::Run* before = nullptr;
    for (const CellStory& cell : cells) {
      const Truth::Run* run = cell.run();
      if (run != nullptr && before != nullptr && before->space != run->space &&
          outlives(evidence, *before, run->started)) {
        evidence.report(cell.call->step,
                        "it ran in a new kernel while the old one was still alive");
      }
      before = run != nullptr ? run : before;
    }
    check_closes(evidence, target, cells);
  }
  // A stuck run never got to close anything.
  if (evidence.history().stuck.empty()) {
    for (const std::string& leftover : evidence.truth().leftovers) {
      evidence.report(std::nullopt, leftover);
    }
  }
}

} // namespace holdfast::faults
