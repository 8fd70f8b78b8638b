#include "faults/checks/evidence.hpp"

namespace holdfast::faults {
namespace {

/// A host that stops an operation gives its kernel 3 s to answer.
constexpr Duration time_to_abandon = std::chrono::seconds{4};

bool has_slow_disk(const Evidence& evidence, const OperationHistory& operation) {
  const Call& call = *operation.call;
  const Cargo::Disk disk = operation.step->cargo.disk;
  return (disk != Cargo::Disk::sound && disk != Cargo::Disk::full) ||
         evidence.faults().struck({Fault::Kind::state_dir_slow, Fault::Kind::host_suspend},
                                  call.made.time, end_of(call));
}

void check_host_end(Evidence& evidence, const OperationHistory& operation) {
  const Call& call = *operation.call;
  const Truth::HostEnd& end = *operation.host_end;
  const Truth::Work* work = operation.work();
  if (end.used_after_end) {
    evidence.report(call.step, "its data was used after it had been committed or discarded");
  }
  if (end.committed && (work == nullptr || !work->done || work->output != end.written)) {
    evidence.report(call.step, "the host committed something else than the kernel's whole output");
  }
  if (!call.operated || operation.failed_with("internal")) {
    return;
  }
  const Duration answered = call.answers[0].time;
  if (operation.succeeded() && end.committed.value_or(never) > answered) {
    evidence.report(call.step, "it succeeded before its output was committed");
  } else if (operation.step->replaces_kernel()) {
    // A load's output is only its report, and the record has to be written after that.
    return;
  } else if (!operation.succeeded() && end.committed &&
             call.operated->failure->message.find("may yet appear") == std::string::npos) {
    evidence.report(call.step, "it failed, but its output was committed");
  } else if (!end.committed && !end.written.empty() && end.discarded.value_or(never) > answered &&
             !has_slow_disk(evidence, operation)) {
    evidence.report(call.step, "it failed, and left what it had written");
  }
}

void check_far_end(Evidence& evidence, const OperationHistory& operation) {
  using enum Fault::Kind;
  const Call& call = *operation.call;
  const FaultTimes& faults = evidence.faults();
  const Duration until = end_of(call) + time_to_abandon;
  for (const Truth::Work* work : operation.works) {
    if (work->took_wrong_input) {
      evidence.report(call.step, "the kernel took something else for its whole input");
    }
    // A host that can't reach the kernel leaves it to the next call, or to the kernel's patience.
    if (work->ended.value_or(never) > until &&
        !faults.link_hampered(call.target.backend, call.made.time, until) &&
        !faults.struck({host_crash, host_exit, power_cut, host_suspend, state_dir_slow},
                       call.made.time, until) &&
        !faults.failed_actor(call.target.owner, call.made.time, until)) {
      evidence.report(call.step, "the kernel kept it half done after the call had ended");
    }
  }
}

} // namespace

/// What an operation moves arrives whole or not at all, and nothing is left half done.
void check_whole_or_absent(Evidence& evidence) {
  if (!evidence.exact()) {
    return;
  }
  for (const auto& [target, owner] : evidence.owners()) {
    for (const OperationHistory& operation : owner.operations) {
      check_host_end(evidence, operation);
      check_far_end(evidence, operation);
    }
  }
}

} // namespace holdfast::faults
