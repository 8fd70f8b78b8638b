#pragma once

#include "protocol/schema/settings.hpp"

namespace holdfast::faults {

/// Puts back the defaults that a scenario file or a trace of format 1 takes for granted. This is
/// the whole migration: the formats differ in nothing else that a file of format 1 can say.
inline Settings with_format_1_defaults(Settings settings) {
  settings.on_unreachable = OnUnreachable::abandon;
  settings.interrupt_grace = std::chrono::seconds{2};
  return settings;
}

} // namespace holdfast::faults
