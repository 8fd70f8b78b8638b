#pragma once

#include "faults/campaign/campaign.hpp"

#include <filesystem>

namespace holdfast::faults {

struct SavedFailure {
  Failure failure;
  std::filesystem::path file;
  /// The shell command that replays the file.
  std::string replay;
};

/// Writes the scenario into `directory`, which is made if need be. Throws `UsageError`.
SavedFailure save_failure(Failure failure, const std::filesystem::path& directory);

/// What broke, and how to see it again.
std::string describe(const SavedFailure& saved);

} // namespace holdfast::faults
