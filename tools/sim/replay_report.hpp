#pragma once

#include "faults/real/conformance.hpp"

#include <nlohmann/json_fwd.hpp>

namespace holdfast::sim {

/// One file, played and judged.
struct Replay {
  std::string file;
  faults::History history;
  /// With `--compare`, this includes the real outcomes that the simulator does not give.
  std::vector<faults::Violation> violations;
  std::optional<faults::Comparison> comparison;

  [[nodiscard]] std::vector<const faults::Injection*> skips() const;
  /// `broke`, else `skipped`, else `held`.
  [[nodiscard]] std::string_view verdict() const;
};

std::string replay_text(const Replay& replay);
nlohmann::ordered_json replay_json(const Replay& replay);

} // namespace holdfast::sim
