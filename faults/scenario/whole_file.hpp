#pragma once

#include "protocol/schema/owner.hpp"
#include "protocol/schema/wording.hpp"

#include <filesystem>

namespace holdfast::faults {

/// Stops soon after `most` bytes, so a longer text means a file that is too large.
/// Throws `UsageError`, without the file's name.
std::string read_file(const std::filesystem::path& file, std::size_t most);

/// Throws `UsageError`.
void write_file(const std::filesystem::path& file, std::string_view text);

/// Throws what `write_file` would for a bad path, and changes nothing.
void check_writable(const std::filesystem::path& file);

/// Puts the file's name before each complaint of `work`.
template <class Work> auto about_file(const std::filesystem::path& file, Work work) {
  try {
    return work();
  } catch (const UsageError& error) {
    throw UsageError(printable(file.string()) + ": " + error.what());
  }
}

} // namespace holdfast::faults
