#pragma once

#include <filesystem>
#include <string>

namespace holdfast::cli {

/// Python source from a file, or from stdin for "-", decoded as Python would: it is UTF-8 unless
/// a coding line says otherwise. Throws `UsageError`.
std::string read_source_file(const std::filesystem::path& path);

} // namespace holdfast::cli
