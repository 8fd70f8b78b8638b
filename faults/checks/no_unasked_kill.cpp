#include "faults/checks/evidence.hpp"

#include <set>

namespace holdfast::faults {
namespace {

using Spaces = std::set<const Truth::Namespace*>;

/// What callers have done that lets Holdfast end one owner's kernels.
class Permissions {
public:
  Permissions(const Evidence& evidence, const Target& target, const OwnerHistory& owner)
      : evidence_(evidence), target_(target), replacements_(owner.replacements) {
    const Settings& settings = evidence.settings();
    for (const Call* call : owner.calls) {
      const Step& step = evidence.history().steps[call->step];
      const Duration made = call->made.time;
      const bool goes_on = !call->result || call->result->status == Status::running ||
                           call->result->error_code == ErrorCode::internal;
      const Duration end = goes_on ? never : call->answers[0].time;
      if (step.kind == Step::Kind::interrupt) {
        kills_from_ =
            std::min(kills_from_,
                     made + (step.force ? Duration{} : settings.interrupt_grace.value_or(never)));
      } else if (step.request.reset) {
        resets_.add(made, end);
      } else if (step.kind == Step::Kind::cell &&
                 step.request.on_unreachable.value_or(settings.on_unreachable) ==
                     OnUnreachable::abandon) {
        abandoning_.add(made, end);
        first_abandoning_ = std::min(first_abandoning_, made);
      }
    }
  }

  /// Whether, by `time`, a caller had used `force`, or had asked a cell to stop and the grace was
  /// up.
  [[nodiscard]] bool interrupt_may_kill(Duration time) const {
    const auto& grace = evidence_.settings().interrupt_grace;
    time += evidence_.truth().tolerance;
    return kills_from_ <= time ||
           (grace && evidence_.faults().struck({Fault::Kind::cancel, Fault::Kind::late_cancel}, {},
                                               time - *grace));
  }

  /// Whether a close, a reset, a `restore`, an eviction or the policy `abandon` can account for a
  /// disposal.
  [[nodiscard]] bool may_dispose_of(const Truth::Namespace& space) const {
    const Duration died = space.died.value();
    return evidence_.short_of_slots() || evidence_.closing(target_.owner, space.born, died) ||
           resets_.overlaps(space.born, died) || replacements_.overlaps(space.born, died) ||
           (abandoning_.overlaps(space.born, died) &&
            evidence_.faults().link_hampered(target_.backend,
                                             std::max(space.born, first_abandoning_), died));
  }

private:
  const Evidence& evidence_;
  const Target& target_;
  const Spans& replacements_;
  Duration kills_from_ = never;
  Spans resets_;
  Spans abandoning_;
  Duration first_abandoning_ = never;
};

void check_death(Evidence& evidence, const Permissions& permissions, const Truth::Namespace& space,
                 bool had_working_job) {
  const auto last = evidence.last_runs().find(
      static_cast<std::size_t>(&space - evidence.truth().namespaces.data()));
  if (last == evidence.last_runs().end()) {
    return;
  }
  const StepIndex step = last->second->step;
  if (space.cause == "interrupt" && !permissions.interrupt_may_kill(*space.died)) {
    evidence.report(step, "an interrupt killed its kernel with no `force` and no grace over");
  } else if (space.cause == "idle" && had_working_job) {
    evidence.report(step, "its kernel idled out while a job was working");
  } else if (space.cause == "closed" && !permissions.may_dispose_of(space)) {
    evidence.report(step, "its kernel was healthy, and was ended though nobody had asked");
  }
}

void check_kills(Evidence& evidence, const Target& target, const OwnerHistory& owner,
                 const Spaces& with_working_jobs) {
  const Permissions permissions(evidence, target, owner);
  Duration first_idle_death = never;
  for (const Truth::Namespace* space : owner.namespaces) {
    const Duration died = space->died.value_or(never);
    const bool working = with_working_jobs.contains(space);
    // A host can't know that a job was working on a machine that has gone.
    const bool unseen = space->machine && space->cause != "idle";
    first_idle_death = std::min(first_idle_death, working && !unseen ? never : died);
    if (died < owner.forgotten && !space->throwaway) {
      check_death(evidence, permissions, *space, working);
    }
  }
  // A real target can't see why Holdfast ended a kernel, so the causes in the results are checked
  // too.
  for (const Call* call : owner.results) {
    const auto cause = call->result->kernel.cause;
    const Duration time = call->answers[0].time;
    if (cause == Cause::interrupt && !permissions.interrupt_may_kill(time)) {
      evidence.report(call->step,
                      "it tells of a kill by an interrupt with no `force` and no grace over");
    } else if (cause == Cause::idle && first_idle_death > time + evidence.truth().tolerance) {
      evidence.report(call->step, "it tells of an idle exit, but a job was working");
    }
  }
}

/// A close must not remove the machine from under a cell that its own host was sent afterwards.
void check_removal(Evidence& evidence, const Truth::Run& run) {
  const Truth::Namespace& space = evidence.truth().namespaces[run.space];
  const Call& cell = *evidence.cell(run.step).call;
  if (!space.machine || evidence.truth().machines[*space.machine].closed_by != cell.host) {
    return;
  }
  const auto closes_later = [&](const auto& entry) {
    const Call& call = entry.second;
    return evidence.history().steps[call.step].kind == Step::Kind::close &&
           call.target.owner == Owner{cell.target.owner.session} && call.made > cell.made &&
           call.made.time <= evidence.machine_end(space);
  };
  if (std::ranges::none_of(evidence.history().calls, closes_later)) {
    evidence.report(run.step, "its machine was removed by a close that had come before it");
  }
}

} // namespace

void check_no_unasked_kill(Evidence& evidence) {
  Spaces with_working_jobs;
  for (const Truth::Job& job : evidence.truth().jobs) {
    if (!job.done) {
      with_working_jobs.insert(&evidence.truth().namespaces[job.space]);
    }
  }
  for (const auto& [space, run] : evidence.last_runs()) {
    check_removal(evidence, *run);
  }
  for (const auto& [target, owner] : evidence.owners()) {
    check_kills(evidence, target, owner, with_working_jobs);
  }
}

} // namespace holdfast::faults
