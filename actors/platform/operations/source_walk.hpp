#pragma once

#include "actors/platform/operations/host_path.hpp"

#include <sys/stat.h>

namespace holdfast {

/// Visits the source of an upload and all that is in it, each folder before its content, and in the
/// order of their names. It follows no link but the source itself. Throws as `HostPath` does.
class SourceWalk {
public:
  explicit SourceWalk(const HostPath& source);

  /// Moves to the next entry, if there is one.
  bool advance();

  /// Relative to the source. After an error, it is the entry that was to blame.
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const struct stat& status() const { return status_; }
  /// Never waits, even if the entry has just become a FIFO.
  [[nodiscard]] Fd open() const;
  [[nodiscard]] std::string link_target() const;

private:
  struct Level {
    Fd folder;
    std::string path;
    /// Those yet to be visited, last first.
    std::vector<std::string> names;
  };

  void descend();
  [[nodiscard]] bool follows_link() const { return unconfined_ && levels_.size() == 1; }

  bool unconfined_;
  /// The first holds only the source.
  std::vector<Level> levels_;
  std::string name_;
  std::string path_;
  struct stat status_ {};
};

} // namespace holdfast
