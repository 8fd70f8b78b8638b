#pragma once

#include "faults/campaign/failure_file.hpp"

#include <nlohmann/json_fwd.hpp>

namespace holdfast::sim {

/// Shrinks each failure, and writes it into `directory`.
std::vector<faults::SavedFailure> save_failures(const faults::Tally& tally,
                                                const std::string& directory);

/// The keys that `run` and `sweep` share. The caller may add more.
nlohmann::ordered_json tally_json(const faults::Tally& tally,
                                  const std::vector<faults::SavedFailure>& failures,
                                  double wall_seconds);

/// The failures, and a closing line with the totals.
std::string tally_text(const faults::Tally& tally,
                       const std::vector<faults::SavedFailure>& failures, double wall_seconds);

} // namespace holdfast::sim
