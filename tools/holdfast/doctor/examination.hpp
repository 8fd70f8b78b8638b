#pragma once

#include "tools/holdfast/config/config.hpp"

namespace holdfast::cli {

/// What a few cells in a throwaway session showed of a backend.
struct Examination {
  /// Of a cell whose output is Python's version and path.
  Result first;
  Duration start_time{};
  /// That cell could not start in the configured `cwd`, but another did start in `/`.
  bool bad_working_directory = false;
  /// The kernel's private directory, if there was a kernel.
  std::string directory;
  /// Of a cell sent over a new link, after the one that started the kernel had ended.
  std::optional<Result> second;
  /// The median of the warm cells that succeeded.
  std::optional<Duration> round_trip;
  /// The warm cell that did not.
  std::optional<Result> failed_trip;
  /// Why the kernel could not be closed.
  std::vector<std::string> leftovers;
  /// Set if one cut the examination short.
  std::optional<int> signal;
};

/// Keeps its records in a temporary state directory, so that no user's session is touched.
Examination examine(Config config);

} // namespace holdfast::cli
