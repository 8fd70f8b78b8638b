#include "faults/checks/evidence.hpp"

#include "protocol/base/limits.hpp"

namespace holdfast::faults {

namespace {

/// Whether the cell is excused because it was the first to use a blackholed connection, as happens
/// on the `files` wire, and on a stream before its next ping is overdue. If the kernel's files are
/// gone too, or the record has lost writes, nothing can prove that the cell never reached the
/// kernel.
bool found_dead_connection(const Evidence& evidence, const Call& call) {
  using enum Fault::Kind;
  const FaultTimes& faults = evidence.faults();
  const Duration time = call.made.time;
  const bool files =
      evidence.settings().wire == Wire::files || traits_of(call.target.backend).run_by_caller;
  const Duration unnoticed_from =
      files ? Duration{} : time - limits::resting_ping - limits::trusted_quiet;
  return call.result->ran == Ran::unknown &&
         faults.struck(call.target, {ssh_blackhole}, unnoticed_from, time) &&
         (faults.wiped_by(time) ||
          std::ranges::any_of(evidence.owners().at(call.target).machines,
                              [&](const Truth::Machine* machine) {
                                return machine->ended.value_or(never) <= end_of(call);
                              }) ||
          faults.struck({power_cut, clock_jump}, {}, time) ||
          evidence.owners().at(call.target).forgotten <= call.answers[0].time);
}

/// Whether the cell met a kernel that an earlier close had told to end, and that was still running
/// its exit handlers. That can outlast the host which asked for it.
bool met_unfinished_close(const Evidence& evidence, const Call& call) {
  const auto ends_during_call = [&](const Truth::Namespace& space) {
    // On a real target, the cause of a death that Holdfast was asked for is not known.
    const bool closed =
        space.cause == "closed" ||
        (space.cause.empty() && evidence.closing(call.target.owner, space.born, call.made.time));
    return space.target == call.target && closed && space.born < call.made.time &&
           space.died > call.made.time && space.died <= call.answers[0].time;
  };
  return call.result->status == Status::interrupted && call.result->ran == Ran::no &&
         std::ranges::any_of(evidence.truth().namespaces, ends_during_call);
}

/// Whether the call met another host's lock after the date had jumped or a host had slept. The
/// holder can then be past the deadline that it wrote down, which the docs answer with `busy`.
bool took_busy_host_for_stuck(const Evidence& evidence, const Call& call) {
  const bool busy = call.result ? call.result->error_code == ErrorCode::busy
                                : call.operated->failure->code == name_of(ErrorCode::busy);
  return busy && call.turns.empty() &&
         evidence.faults().struck({Fault::Kind::clock_jump, Fault::Kind::host_suspend}, {},
                                  call.made.time);
}

/// Whether the call met a machine that was told to end before the faults were over, or that an
/// earlier close's request reached late. The next machine has to wait for that one.
bool met_ending_machine(const OwnerHistory& owner, const Call& call, bool pending) {
  return std::ranges::any_of(owner.machines, [&](const Truth::Machine* machine) {
    const bool late_close = machine->cause == "closed";
    return machine->ending.value_or(never) <= end_of(call) &&
           machine->ended.value_or(never) >= call.made.time && (pending || late_close);
  });
}

/// Whether a caller may have had the owner's checkpoint discarded, from `from` to `to`.
bool may_be_discarded(const Evidence& evidence, const Target& target, Duration from, Duration to) {
  const OwnerHistory& owner = evidence.owners().at(target);
  const auto discards = [&](const CellHistory& cell) {
    return (cell.step->request.reset ||
            evidence.history().hosts_without_checkpoints.contains(cell.step->host)) &&
           cell.call->made.time <= to && (!cell.call->settled || cell.call->settled->time >= from);
  };
  return owner.forgotten <= to || evidence.closing(target.owner, from, to) ||
         owner.replacements.overlaps(from, to) || std::ranges::any_of(owner.cells, discards);
}

/// A checkpoint that was committed, and that nothing has destroyed, is in each later kernel.
void check_checkpoints_return(Evidence& evidence) {
  const Truth& truth = evidence.truth();
  for (const Truth::Checkpoint& checkpoint : truth.checkpoints) {
    const Truth::Namespace& maker = truth.namespaces[checkpoint.space];
    const OwnerHistory& owner = evidence.owners().at(maker.target);
    // The kernel of a load that failed never was the owner's, and neither was its checkpoint.
    const auto loaded = std::ranges::find_if(owner.operations, [&](const OperationHistory& load) {
      return load.step->replaces_kernel() && load.work() != nullptr &&
             load.work()->space == checkpoint.space;
    });
    const bool adopted = loaded == owner.operations.end() || loaded->succeeded();
    const Duration since =
        loaded != owner.operations.end() ? end_of(*loaded->call) + Duration{1} : maker.born;
    for (const CellHistory& cell : owner.cells) {
      const Truth::Run* run = cell.run();
      const Truth::Namespace* space = run != nullptr ? &truth.namespaces[run->space] : nullptr;
      if (adopted && space != nullptr && !space->throwaway && !space->restored &&
          checkpoint.committed.value_or(never) < space->born &&
          checkpoint.destroyed.value_or(never) > run->started &&
          !may_be_discarded(evidence, maker.target, since, run->started)) {
        evidence.report(cell.call->step, "its kernel began empty, though a checkpoint was there");
        break;
      }
    }
  }
}

} // namespace

void check_recovers(Evidence& evidence) {
  check_checkpoints_return(evidence);
  for (const auto& [target, owner] : evidence.owners()) {
    bool told_stale = false;
    for (const CellHistory& cell : owner.cells) {
      const auto& result = cell.call->result;
      // The cell is then sent again, and has to run.
      if (cell.call->healed && result && result->error_code == ErrorCode::restored_stale &&
          !std::exchange(told_stale, true)) {
        continue;
      }
      if (!cell.call->healed || !result || found_dead_connection(evidence, *cell.call) ||
          met_unfinished_close(evidence, *cell.call) ||
          took_busy_host_for_stuck(evidence, *cell.call) ||
          met_ending_machine(owner, *cell.call, result->error_code == ErrorCode::pending)) {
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
    for (const OperationHistory& operation : owner.operations) {
      const Call& call = *operation.call;
      if (call.healed && call.operated && call.operated->failure &&
          !took_busy_host_for_stuck(evidence, call) &&
          !met_ending_machine(owner, call, operation.failed_with("pending"))) {
        evidence.report(call.step,
                        "with every fault over, it failed: " + call.operated->failure->message);
      }
    }
  }
}

} // namespace holdfast::faults
