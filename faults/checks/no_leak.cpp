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

/// A checkpoint is gone when a close is answered, and when a cell with `reset` starts in a kernel.
void check_checkpoints(Evidence& evidence) {
  for (const Truth::Checkpoint& checkpoint : evidence.truth().checkpoints) {
    const Truth::Namespace& maker = evidence.truth().namespaces[checkpoint.space];
    const OwnerHistory& owner = evidence.owners().at(maker.target);
    const auto check = [&](const Call& call, Duration asked, Duration due) {
      if (checkpoint.committed.value_or(never) < asked && due < owner.forgotten &&
          checkpoint.removed.value_or(never) > due) {
        evidence.report(call.step, "a checkpoint of " + maker.target.owner.name() + " outlived it");
      }
    };
    for (const Call* close : evidence.clean_closes_of(maker.target)) {
      // With no machine to run a command on, only the session's own close reaches the checkpoints.
      if (!close->target.owner.child || evidence.machine_end(maker) > close->answers[0].time) {
        check(*close, close->made.time, close->answers[0].time);
      }
    }
    for (const CellHistory& cell : owner.cells) {
      const bool stranded =
          evidence.machine_end(maker) <= cell.turn().time &&
          evidence.closing(maker.target.owner, evidence.machine_end(maker), cell.turn().time);
      if (cell.step->request.reset && cell.run() != nullptr && !stranded &&
          !evidence.truth().namespaces[cell.run()->space].throwaway) {
        check(*cell.call, cell.turn().time, cell.run()->started);
      }
    }
  }
}

/// A `restore` or a `fork` does not wait for the kernel that it replaces, which may be out of reach
/// by then. This is the time by which that kernel has to be gone.
Duration end_of_predecessor(const Evidence& evidence, const OwnerHistory& owner,
                            const Truth::Run& successor) {
  using enum Fault::Kind;
  const Truth::Namespace& space = evidence.truth().namespaces[successor.space];
  const Duration due = successor.started + std::chrono::seconds{8};
  if (!owner.replacements.overlaps(space.born, space.born)) {
    return successor.started;
  }
  const FaultTimes& faults = evidence.faults();
  return faults.link_hampered(space.target.backend, space.born, due) ||
                 faults.lost_host_writes(space.target.owner, due) ||
                 faults.struck({host_exit, host_suspend}, space.born, due)
             ? never
             : due;
}

} // namespace

void check_no_leak(Evidence& evidence) {
  for (const auto& [target, owner] : evidence.owners()) {
    const Truth::Run* before = nullptr;
    for (const CellHistory& cell : owner.cells) {
      const Truth::Run* run = cell.run();
      if (run != nullptr && before != nullptr && before->space != run->space &&
          outlives(evidence, *before, end_of_predecessor(evidence, owner, *run))) {
        evidence.report(cell.call->step,
                        "it ran in a new kernel while the old one was still alive");
      }
      before = run != nullptr ? run : before;
    }
  }
  check_closes(evidence);
  check_checkpoints(evidence);
  check_machines_go(evidence);
  // A stuck run never got to close anything.
  if (evidence.history().stuck.empty()) {
    for (const std::string& leftover : evidence.truth().leftovers) {
      evidence.report(std::nullopt, leftover);
    }
  }
}

} // namespace holdfast::faults
