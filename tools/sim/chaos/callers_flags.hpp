#pragma once

#include "protocol/backends/command_line.hpp"

#include <optional>

namespace holdfast::sim::chaos {

/// The flags after `serve` or `mcp`, less those that the throwaway target replaces.
struct CallersFlags {
  /// Throws `UsageError`.
  explicit CallersFlags(const Argv& words);

  Argv kept;
  std::string python = "python3";
  std::string log_level = "warn";
  std::optional<std::string> trace;

  /// Whether the caller asked for log lines of that level. Any other word is no level, and passes.
  [[nodiscard]] bool wants_log(std::string_view level) const;
};

} // namespace holdfast::sim::chaos
