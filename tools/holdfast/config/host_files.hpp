#pragma once

#include "actors/real/host_settings.hpp"

#include <filesystem>

namespace holdfast::cli {

/// The UTF-8 text of a file, or of stdin for "-", without its BOM. Throws `UsageError`.
std::string read_text_file(const std::filesystem::path& path, std::size_t limit);

} // namespace holdfast::cli
