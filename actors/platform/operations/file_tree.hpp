#pragma once

#include "actors/platform/io/fd.hpp"

namespace holdfast {

/// Reaches the entries of a file tree by their paths, and never through a link.
class FileTree {
public:
  /// A name in a folder, whose descriptor is valid until the tree's next call.
  struct Spot {
    /// Negative, with `errno` set, if there is no such folder.
    int folder;
    std::string name;
  };

  /// The tree is the entry `top` of `base`, which stays the caller's.
  FileTree(int base, std::string top) : base_(base), top_(std::move(top)) {}

  /// `path` must be empty, for the top, or pass `is_downward_path`.
  Spot spot(std::string_view path);

private:
  int base_;
  std::string top_;
  /// The folder of the latest entry, as the next is mostly in the same one.
  Fd latest_;
  std::string latest_path_;
};

} // namespace holdfast
