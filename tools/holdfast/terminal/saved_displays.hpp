#pragma once

#include "protocol/schema/result.hpp"

#include <filesystem>

namespace holdfast::cli {

/// Writes each of the result's displays, in its richest form, to an owner-only file in `directory`,
/// and removes the oldest files past the limit. Returns a line about each for the user.
std::vector<std::string> save_displays(const Result& result,
                                       const std::filesystem::path& directory);

} // namespace holdfast::cli
