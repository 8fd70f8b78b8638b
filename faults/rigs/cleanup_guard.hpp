#pragma once

#include "faults/rigs/programs.hpp"

namespace holdfast::rigs {

/// Cleans up when it is destroyed, or when this process dies in any way: a shell outside our
/// process tree waits for a pipe from us to close.
class CleanupGuard {
public:
  struct Tasks {
    /// An optional daemon, which runs until the clean-up and writes to `log`.
    Argv daemon;
    std::filesystem::path log = "/dev/null";
    /// Shell text to run before the daemon is stopped, and after.
    std::string before = ":";
    std::string after = ":";
  };

  explicit CleanupGuard(const Tasks& tasks, const EnvironmentChanges& environment = {});
  CleanupGuard(const CleanupGuard&) = delete;
  CleanupGuard& operator=(const CleanupGuard&) = delete;
  /// Waits until the clean-up is done.
  ~CleanupGuard();

  /// Throws `Unavailable` with the end of its log if the daemon exits first.
  void wait_for_daemon(const std::function<bool()>& is_up);

private:
  Tasks tasks_;
  Program shell_;
};

/// A new owner-only directory, with a path short enough for sockets.
std::filesystem::path make_temporary_directory();

/// A temporary directory, and a mark in the environment by which the processes started for it are
/// found, however they detach. At the end they are killed and the directory is removed.
class Scratch {
public:
  Scratch();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// The marker variable as `NAME=VALUE`, which is unique to this directory.
  [[nodiscard]] std::string mark() const;
  /// The environment that marks a process as belonging to this directory.
  [[nodiscard]] EnvironmentChanges environment() const;
  /// The live processes that bear the mark.
  [[nodiscard]] std::vector<pid_t> processes() const;

private:
  [[nodiscard]] std::string list_command() const;

  std::filesystem::path path_;
  CleanupGuard cleanup_;
};

} // namespace holdfast::rigs
