#pragma once

#include <filesystem>

#include <sys/types.h>

namespace holdfast::rigs {

/// The switch of a process's cgroup that `docker pause` uses, in either version of cgroups.
class Freezer {
public:
  explicit Freezer(pid_t member);

  [[nodiscard]] bool frozen() const;
  /// Does nothing without the right to.
  void set(bool freeze) const;

private:
  std::filesystem::path file_;
  bool version_1_ = false;
};

} // namespace holdfast::rigs
