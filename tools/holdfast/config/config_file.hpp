#pragma once

#include "tools/holdfast/config/config.hpp"

namespace holdfast::cli {

/// Lays a TOML file over `config`. Throws a `UsageError` that names the file and the line.
void read_config_file(const std::filesystem::path& path, Config& config);

} // namespace holdfast::cli
