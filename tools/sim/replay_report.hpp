#pragma once

#include "faults/real/conformance.hpp"

namespace holdfast::sim {

/// One file, played and judged.
struct Replay {
  std::string file;
  faults::History history;
  /// With the outcomes that the simulator does not give, if it was asked.
  std::vector<faults::Violation> violations;
  std::optional<faults::Comparison> comparison;

  [[nodiscard]] std::vector<const faults::Strike*> skips() const;
  /// `broke`, else `skipped`, else `held`.
  [[nodiscard]] std::string_view verdict() const;
};

std::string replay_text(const Replay& replay);
std::string replay_json(const Replay& replay);

} // namespace holdfast::sim
