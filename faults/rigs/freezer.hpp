#pragma once

#include <filesystem>

#include <sys/types.h>

namespace holdfast::rigs {

/// The freezer of a process's cgroup, which `docker pause` uses. Works with both versions of
/// cgroups.
class Freezer {
public:
  explicit Freezer(pid_t member);

  [[nodiscard]] bool frozen() const;
  /// Does nothing if this process lacks the permission.
  void set(bool freeze) const;

private:
  std::filesystem::path file_;
  bool version_1_ = false;
};

} // namespace holdfast::rigs
