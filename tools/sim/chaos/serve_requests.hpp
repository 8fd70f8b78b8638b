#pragma once

#include "tools/sim/chaos/striker.hpp"

namespace holdfast::sim::chaos {

/// What becomes of a line that the caller sent to `serve`. Either part may be empty.
struct Routed {
  std::string for_host;
  /// To be sent once the fault has taken effect.
  std::string answer;
};

/// Carries out an `inject`. In any other request it points `backend` and `python` at the target,
/// and changes no other byte. `line` has its newline.
Routed route_request(std::string_view line, ThrowawayTarget& target, Striker& striker);

} // namespace holdfast::sim::chaos
