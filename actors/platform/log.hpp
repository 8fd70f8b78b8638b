#pragma once

#include <string_view>

namespace holdfast {

/// Sends logs to stderr from `level` up: `trace`, `debug`, `info`, `warn`, `error` or `off`.
/// Throws `UsageError` for another name. Without a call the level is `warn`.
void set_log_level(std::string_view level);

enum class LogLevel { debug, info, warn, error };
/// Whether a message of this level would be shown.
bool logs(LogLevel level);
/// Cleans `message` and logs it.
void log(LogLevel level, std::string_view message);

} // namespace holdfast
