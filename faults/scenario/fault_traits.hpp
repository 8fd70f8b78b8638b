#pragma once

#include "faults/scenario/scenario.hpp"

namespace holdfast::faults {

/// What a fault acts on.
enum class FaultScope { link, machine, kernel, host, caller };

FaultScope scope_of(Fault::Kind kind);

/// Whether the fault freezes or ends every process on its machine.
inline bool halts_a_machine(Fault::Kind kind) {
  using enum Fault::Kind;
  return kind == container_restart || kind == container_pause || kind == container_remove;
}

/// Whether the fault does nothing unless the backend makes machines.
inline bool needs_made_machine(Fault::Kind kind) {
  return kind >= Fault::Kind::machine_queued && kind <= Fault::Kind::time_limit;
}

/// Whether the fault kills one kernel's worker or supervisor from outside.
inline bool kills_a_kernel(Fault::Kind kind) {
  using enum Fault::Kind;
  return kind == oom || kind == kill || kind == kill_supervisor || kind == zombie;
}

/// Whether the fault makes a kernel break the wire protocol, once.
inline bool breaks_protocol(Fault::Kind kind) {
  using enum Fault::Kind;
  return kind == repeated_tool_call || kind == wrong_token || kind == wrong_incarnation;
}

/// Whether a scenario may give the fault a duration, with the key `for`.
inline bool can_last(Fault::Kind kind) {
  return duration_of({kind}) != Duration{} || kind == Fault::Kind::ssh_drop ||
         kind == Fault::Kind::drop_exits_zero || kind == Fault::Kind::container_restart;
}

/// Whether the fault acts on one host's process or machine, and so has no effect while that host is
/// down.
inline bool affects_one_host(const Fault& fault) {
  using enum Fault::Kind;
  return fault.kind == host_suspend || fault.kind == actor_throws ||
         (fault.kind == clock_jump && !fault.far);
}

inline bool ends_a_host(Fault::Kind kind) {
  using enum Fault::Kind;
  return kind == host_crash || kind == host_exit || kind == power_cut;
}

inline bool stops_a_cell(Fault::Kind kind) {
  using enum Fault::Kind;
  return kills_a_kernel(kind) || kind == container_restart || kind == container_remove ||
         kind == machine_removed || kind == time_limit || kind == interrupt || kind == cancel ||
         kind == close;
}

/// Whether an interrupt must replace this fault on a target that skips it. The cell may be sleeping
/// only until the fault ends it.
inline bool interrupt_stands_in(const Fault& fault) {
  return stops_a_cell(fault.kind) && fault.at != "cell_finished";
}

} // namespace holdfast::faults
