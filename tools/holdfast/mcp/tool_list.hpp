#pragma once

#include "tools/holdfast/config/config.hpp"

namespace holdfast::cli {

/// The `tools` of a `tools/list` result: all that a model is told about this server.
std::string tool_list(const Config& config, Duration patience);

} // namespace holdfast::cli
