#pragma once

#include "faults/scenario/scenario.hpp"

namespace holdfast::faults {

/// Whether `for` means anything to it.
inline bool can_last(Fault::Kind kind) {
  return duration_of({kind}) != Duration{} || kind == Fault::Kind::ssh_drop ||
         kind == Fault::Kind::container_restart;
}

inline bool stops_a_cell(Fault::Kind kind) {
  using enum Fault::Kind;
  return (kind >= oom && kind <= zombie) || kind == container_restart || kind == container_remove ||
         (kind >= interrupt && kind <= close);
}

/// Where this fault is skipped, an interrupt ends the cell, which may be one that only waits for
/// it.
inline bool interrupt_stands_in(const Fault& fault) {
  return stops_a_cell(fault.kind) && fault.at != "cell_finished";
}

} // namespace holdfast::faults
