#pragma once

#include "actors/platform/host_settings.hpp"

#include <filesystem>

namespace holdfast::cli {

/// In all of these, the path "-" means stdin.
std::string file_name_for_messages(const std::filesystem::path& path);

/// Throws `UsageError`.
std::string read_file_bytes(const std::filesystem::path& path, std::size_t limit);

/// What was read from `path`, without its BOM. Throws `UsageError` if it is not UTF-8.
std::string as_utf8_text(std::string text, const std::filesystem::path& path);

/// The working directory without links. Empty if it is gone, or its name is not UTF-8.
std::optional<std::string> real_working_directory();

} // namespace holdfast::cli
