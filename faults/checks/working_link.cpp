#include "faults/checks/evidence.hpp"

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

/// Whether bytes arrived in each of the two seconds before `time`; a shorter silence never counts
/// as a broken link. The last 100 ms are left out, as the host may not have read those bytes yet.
bool were_arriving(const std::vector<Duration>& arrivals, Duration time) {
  const auto any_between = [&](Duration from, Duration to) {
    const auto first = std::ranges::lower_bound(arrivals, from);
    return first != arrivals.end() && *first < to;
  };
  return any_between(time - 2s, time - 1s) && any_between(time - 1s, time - 100ms);
}

// A `files` command that has printed its whole reply is dropped if its exit is half a second late.
void check_drops(Evidence& evidence) {
  for (const Truth::Link& link : evidence.truth().links) {
    if (link.distrusted && link.closed && were_arriving(link.heard, *link.closed) &&
        link.heard.back() > *link.closed - 400ms) {
      evidence.report(std::nullopt, "a link of " + link.target.owner.name() +
                                        " was taken for dead while its bytes were arriving");
    }
  }
}

void check_abandonment(Evidence& evidence, const CellHistory& cell,
                       const std::vector<Duration>& arrivals) {
  using enum Fault::Kind;
  const Call& call = *cell.call;
  const Duration turn = cell.turn().time;
  const Duration end = call.answers[0].time;
  if (were_arriving(arrivals, end) &&
      !evidence.faults().link_hampered(call.target.backend, turn, end, false) &&
      !evidence.faults().struck({state_dir_slow, host_suspend}, turn, end)) {
    evidence.report(call.step, "its kernel was given up while bytes were arriving from its "
                               "machine, over a link that never broke");
  }
}

/// A suspended host hears nothing, and must not blame its link for that.
void check_suspension(Evidence& evidence, const OwnerHistory& owner, const CellHistory& cell) {
  const Call& call = *cell.call;
  const FaultTimes& faults = evidence.faults();
  const Duration end = call.answers[0].time;
  if (call.result->ran == Ran::yes && call.result->kernel.mode == KernelMode::session &&
      end < owner.forgotten && faults.suspended(call.host, cell.turn().time, end) > 1s &&
      !faults.link_hampered(call.target.backend, call.made.time, end) &&
      !faults.struck({Fault::Kind::state_dir_slow}, call.made.time, end)) {
    evidence.report(call.step, "it got `unreachable` over a sound link, because its own host "
                               "had not been running");
  }
}

/// A cell that waits in vain for its machine to start is told so, and not that the link is down.
void check_queue_is_named(Evidence& evidence, const OwnerHistory& owner, const CellHistory& cell) {
  const Call& call = *cell.call;
  const Duration end = call.answers[0].time;
  const auto queued_throughout = [&](const Truth::Machine* machine) {
    return machine->requested <= std::min(end, cell.turn().time + 1s) &&
           std::min(machine->started.value_or(never), machine->ending.value_or(never)) > end;
  };
  if (call.result->ran == Ran::no && std::ranges::any_of(owner.machines, queued_throughout) &&
      !evidence.faults().link_hampered(call.target.backend, call.made.time, end) &&
      !evidence.faults().struck({Fault::Kind::state_dir_slow, Fault::Kind::host_suspend},
                                call.made.time, end)) {
    evidence.report(call.step, "it got `unreachable` over a sound link, and not `pending`");
  }
}

/// An operation runs out of time or of links only if something was in its way.
void check_given_up(Evidence& evidence, const OperationHistory& operation) {
  const Call& call = *operation.call;
  const Cargo::Disk disk = operation.step->cargo.disk;
  const FaultTimes& faults = evidence.faults();
  // A kernel that is ending takes no operation, and may need longer than a short timeout allows.
  // Nor does one that a value has hung.
  const bool kernel_ended = std::ranges::any_of(
      evidence.owners().at(call.target).namespaces, [&](const Truth::Namespace* space) {
        return space->died > call.made.time &&
               (space->ending.value_or(*space->died) <= end_of(call) ||
                (space->hung && space->born <= end_of(call)));
      });
  if (!kernel_ended && (operation.failed_with("timeout") || operation.failed_with("unreachable")) &&
      disk != Cargo::Disk::stuck && disk != Cargo::Disk::stuck_at_end &&
      !evidence.closing(call.target.owner, call.made.time, end_of(call)) &&
      !faults.link_hampered(call.target.backend, call.made.time, end_of(call)) &&
      !faults.struck({Fault::Kind::state_dir_slow, Fault::Kind::state_dir_deleted}, call.made.time,
                     end_of(call))) {
    evidence.report(call.step, "it was given up, though its link and its disk were sound: " +
                                   call.operated->failure->message);
  }
}

} // namespace

/// Neither a slow link nor a stopped host is taken for a broken link.
void check_working_link(Evidence& evidence) {
  check_drops(evidence);
  std::map<std::pair<HostLife, BackendAddress>, std::vector<const CellHistory*>> abandoned;
  for (const auto& [target, owner] : evidence.owners()) {
    for (const OperationHistory& operation : owner.operations) {
      check_given_up(evidence, operation);
    }
    for (const CellHistory& cell : owner.cells) {
      const auto& result = cell.call->result;
      if (!result || result->error_code != ErrorCode::unreachable) {
        continue;
      }
      check_suspension(evidence, owner, cell);
      check_queue_is_named(evidence, owner, cell);
      if (result->kernel.ended && result->kernel.cause == Cause::unreachable) {
        abandoned[{cell.call->host, target.backend}].push_back(&cell);
      }
    }
  }
  std::map<std::pair<HostLife, BackendAddress>, std::vector<Duration>> arrivals;
  for (const Truth::Link& link : evidence.truth().links) {
    if (!abandoned.empty()) {
      auto& times = arrivals[{link.host, link.target.backend}];
      times.insert(times.end(), link.heard.begin(), link.heard.end());
    }
  }
  for (const auto& [route, cells] : abandoned) {
    std::ranges::sort(arrivals[route]);
    for (const CellHistory* cell : cells) {
      check_abandonment(evidence, *cell, arrivals[route]);
    }
  }
}

} // namespace holdfast::faults
