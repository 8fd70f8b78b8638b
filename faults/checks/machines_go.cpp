#include "faults/checks/evidence.hpp"

namespace holdfast::faults {
namespace {

/// When a fault first destroyed a record of the machine's session for good.
Duration session_forgotten(const Evidence& evidence, const Truth::Machine& machine) {
  Duration first = never;
  for (const auto& [target, time] : evidence.truth().forgotten) {
    if (target.owner.session == machine.session.owner.session) {
      first = std::min(first, time);
    }
  }
  return first;
}

/// A close removes the machine that a host had asked for. A request that no host was waiting for
/// any more may have come after an earlier close, when no record names its machine.
void check_closed(Evidence& evidence, const Truth::Machine& machine) {
  const Duration forgotten = session_forgotten(evidence, machine);
  for (const Call* close : evidence.clean_closes_of(machine.session)) {
    const Duration answered = close->answers[0].time;
    const bool stray = machine.made_by == HostLife{} &&
                       evidence.closing(machine.session.owner, {}, close->made.time - Duration{1});
    if (machine.requested < close->made.time && machine.ended.value_or(never) > answered &&
        answered < forgotten && !stray) {
      evidence.report(close->step, "the session's machine outlived it");
      return;
    }
  }
}

void check_gone_at_last(Evidence& evidence, const Truth::Machine& machine) {
  const bool unknown_to_hosts =
      machine.made_by == HostLife{} || session_forgotten(evidence, machine) != never;
  if (!machine.ended && evidence.history().stuck.empty() &&
      (evidence.settings().idle_timeout || !unknown_to_hosts)) {
    evidence.report(std::nullopt,
                    "a machine of " + machine.session.owner.name() + " is still there");
  }
}

} // namespace

void check_machines_go(Evidence& evidence) {
  std::map<Target, Duration> last_ends;
  for (const Truth::Machine& machine : evidence.truth().machines) {
    check_closed(evidence, machine);
    check_gone_at_last(evidence, machine);
    // A new state directory gives new names.
    Duration& last_end = last_ends[machine.session];
    if (machine.requested < last_end &&
        !evidence.faults().struck({Fault::Kind::state_dir_deleted}, {}, machine.requested)) {
      evidence.report(std::nullopt, machine.session.owner.name() + " had two machines at once");
    }
    last_end = std::max(last_end, machine.ended.value_or(never));
  }
}

} // namespace holdfast::faults
