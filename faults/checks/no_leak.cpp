#include "faults/checks/evidence.hpp"

namespace holdfast::faults {
namespace {

bool outlives(const Evidence& evidence, const Truth::Run& run, Duration time) {
  const Truth::Namespace& space = evidence.truth().namespaces[run.space];
  return !space.throwaway && space.died.value_or(never) > time + evidence.truth().tolerance &&
         time < evidence.owners().at(space.target).forgotten;
}

/// Checks that each close ended every kernel that it covers and that had run a cell. It is enough
/// to look at the longest-lived of them.
void check_closes(Evidence& evidence) {
  const Truth& truth = evidence.truth();
  std::vector<const Call*> closes;
  for (const auto& [step, call] : evidence.history().calls) {
    if (evidence.history().steps[step].kind == Step::Kind::close && !call.answers.empty() &&
        !call.had_problems) {
      closes.push_back(&call);
    }
  }
  std::ranges::sort(closes, {}, &Call::made);
  std::vector<const Truth::Run*> runs;
  for (const Truth::Run& run : truth.runs) {
    runs.push_back(&run);
  }
  std::ranges::sort(runs, {}, &Truth::Run::started);
  // A `local` kernel can be closed only from its own machine, so that machine is part of the key.
  std::map<std::pair<Owner, std::string>, const Truth::Run*> longest_lived;
  const auto add = [&](const Owner& owner, const Truth::Run& run) {
    const BackendAddress& backend = truth.namespaces[run.space].target.backend;
    const Truth::Run*& longest =
        longest_lived[{owner, backend.kind == BackendKind::local ? backend.context : ""}];
    if (longest == nullptr || truth.namespaces[run.space].died.value_or(never) >
                                  truth.namespaces[longest->space].died.value_or(never)) {
      longest = &run;
    }
  };
  auto next = runs.begin();
  for (const Call* close : closes) {
    for (; next != runs.end() && (*next)->started < close->made.time; ++next) {
      if (const Truth::Namespace& space = truth.namespaces[(*next)->space]; !space.throwaway) {
        add(space.target.owner, **next);
        add({space.target.owner.session}, **next);
      }
    }
    const History& history = evidence.history();
    const Target local =
        target_for(history, {.backend = BackendAddress{}}, history.steps[close->step].host);
    for (const Truth::Run* run : {longest_lived[{close->target.owner, ""}],
                                  longest_lived[{close->target.owner, local.backend.context}]}) {
      if (run != nullptr && outlives(evidence, *run, close->answers[0].time)) {
        evidence.report(close->step, "a kernel of " +
                                         truth.namespaces[run->space].target.owner.name() +
                                         " lived on after it");
        break;
      }
    }
  }
}

} // namespace

void check_no_leak(Evidence& evidence) {
  for (const auto& [target, owner] : evidence.owners()) {
    const Truth::Run* before = nullptr;
    for (const CellHistory& cell : owner.cells) {
      const Truth::Run* run = cell.run();
      if (run != nullptr && before != nullptr && before->space != run->space &&
          outlives(evidence, *before, run->started)) {
        evidence.report(cell.call->step,
                        "it ran in a new kernel while the old one was still alive");
      }
      before = run != nullptr ? run : before;
    }
  }
  check_closes(evidence);
  // A stuck run never got to close anything.
  if (evidence.history().stuck.empty()) {
    for (const std::string& leftover : evidence.truth().leftovers) {
      evidence.report(std::nullopt, leftover);
    }
  }
}

} // namespace holdfast::faults
