#pragma once

#include "protocol/schema/request.hpp"

#include <string>

namespace holdfast {

/// One owner, as the state directory last knew it. No machine is asked.
struct SessionInfo {
  Target target;
  /// `idle`, `running`, `lost`, `ended` (no kernel, and nothing to report), `closing` (closed, but
  /// its kernel could not be reached), `pending` (it awaits its first machine) or `damaged`.
  std::string state;
  std::uint64_t execution_count = 0;
  WallTime last_used;
  /// The worker's pid on its machine, or 0.
  std::uint64_t pid = 0;
  std::string python_version;
  /// The kernel's private directory on its machine.
  std::string directory;
  /// With `lost`.
  std::optional<Cause> cause;
  /// With `damaged`, when `target` is unknown: the file and what is wrong with it.
  std::string problem;
};

std::string to_json(const SessionInfo& info);

struct CloseOutcome {
  std::size_t closed = 0;
  /// For people: kernels that could not be reached, or records that could not be changed.
  std::vector<std::string> problems;
};

} // namespace holdfast
