#pragma once

#include "actors/platform/io/fd.hpp"

#include <optional>
#include <vector>

namespace holdfast {

/// Throws `UsageError`, which names `field`, unless `path` can be one on either side.
void check_transfer_path(const char* field, std::string path);

/// The names in a path, without empty ones and `.`.
std::vector<std::string> names_in_path(std::string_view path);

/// The name that a copy of `path` gets. Empty if the path does not spell one out, as `..` does not.
std::optional<std::string> own_name(std::string_view path);

/// The host's end of a transfer, as the user wrote it. With a root, it is walked one name at a
/// time from that folder's descriptor, so that no link leads out, even one that is made meanwhile.
class HostPath {
public:
  /// How far the folders along a path exist.
  struct Reached {
    Fd folder;
    /// The names below `folder`, of which the first is not a folder. Empty if the path is one.
    std::vector<std::string> rest;
  };

  /// Notes the working directory, and touches no file. Throws `UsageError`.
  HostPath(std::string written, const std::optional<std::string>& root);

  [[nodiscard]] const std::string& written() const { return written_; }
  /// Its own name, or else that of the folder that it stands for.
  [[nodiscard]] std::string name() const;
  /// Whether it ends in `/`, `.` or `..`.
  [[nodiscard]] bool can_only_be_a_folder() const;
  /// Whether `folder` holds all sorts of things, and so is never meant as the copy of another: the
  /// home, the folder in which a relative path starts, one above either, or one like /tmp.
  [[nodiscard]] bool is_common_folder(const Fd& folder) const;
  /// Whether the system may follow a link in the last name. If not, `follow` has done that.
  [[nodiscard]] bool is_unconfined() const { return !root_; }

  /// These throw `std::system_error`, or `OperationDataError` for a path that leaves the root.
  [[nodiscard]] Reached follow() const { return walk(path_); }
  [[nodiscard]] Reached follow_to_parent() const;

private:
  [[nodiscard]] Reached walk(std::string_view path) const;
  [[nodiscard]] std::vector<std::string> names_from_start(std::string_view absolute) const;
  [[noreturn]] void refuse_way_out() const;

  std::string written_;
  /// All are absolute. `start_` is empty if the working directory is gone.
  std::optional<std::string> root_;
  std::string start_;
  std::string path_;
};

} // namespace holdfast
