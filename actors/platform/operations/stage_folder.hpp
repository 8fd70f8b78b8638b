#pragma once

#include "actors/platform/io/fd.hpp"

namespace holdfast {

/// The private, hidden folder in which a download is put together. It holds a lock, which the
/// system drops when the process dies, so that a later download can tell that it was left behind.
class StageFolder {
public:
  /// Makes it in `parent`, which stays the caller's, after removing those that dead processes left
  /// there. Throws `std::system_error`.
  explicit StageFolder(int parent);

  [[nodiscard]] int get() const { return folder_.get(); }
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Removes it, with all that is still in it. Throws `std::system_error`.
  void remove();
  /// Leaves it to the user: no later download will remove it.
  void keep();

private:
  int parent_;
  std::string name_;
  Fd folder_;
  Fd lock_;
};

} // namespace holdfast
