#pragma once

#include "actors/platform/operations/host_path.hpp"

namespace holdfast {

/// Where the copy of a download will be.
struct CopyTarget {
  /// The deepest folder on the way that exists.
  Fd folder;
  /// The folders that are still to be made, each in the one before.
  std::vector<std::string> missing;
  /// `.` if the copy is to be merged into `folder` itself.
  std::string name;
  /// The copy's path, as the user would write it.
  std::string shown;
};

/// What is known of a download's source once its first entries have come.
struct CopySource {
  /// As the user wrote it.
  std::string path;
  /// What the backend calls it, which counts only if `path` spells out no name.
  std::string told_name;
  bool is_folder = false;
};

/// Applies the rules of docs/files.md for `to`. Throws as `HostPath` does.
CopyTarget find_copy_target(const HostPath& to, const CopySource& source);

} // namespace holdfast
