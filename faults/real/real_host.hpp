#pragma once

#include "faults/play/test_target.hpp"
#include "faults/rigs/programs.hpp"

namespace holdfast::faults {

/// The real backend, interpreter and directory that stand in for those that a scenario names.
struct CallLocation {
  std::string backend;
  std::string python;
  std::optional<std::string> cwd;
  /// For a `save` or a `restore`.
  std::string file;
};

/// A result as `holdfast serve` gives it, less its displays.
Result parse_result(std::string_view json);

/// One `holdfast serve` process. Its answers and its events go to the run's listener.
class RealHost {
public:
  RealHost(Argv command, const EnvironmentChanges& environment, HostLife life,
           const Settings& settings, const History& history, RunListener& run_listener);

  void call(StepIndex index, const CallLocation& where);
  void cancel(StepIndex index);
  [[nodiscard]] std::pair<int, int> pipes() const { return program_.pipes(); }
  /// Reads the output that has arrived, and passes it on to the listener.
  void read_pending();

  /// Kills the host with SIGKILL. What it had already written is still read.
  void crash();
  /// SIGSTOP, for the host alone: its children run on. It runs again after as many `resume`s.
  void suspend();
  void resume();
  /// Closes its stdin, which asks it to exit.
  void leave();
  [[nodiscard]] bool running() const { return running_; }

private:
  void take_log_line(std::string_view line);
  void take_message(std::string_view line);
  void send_unsent();
  void send(const std::string& message);

  rigs::Program program_;
  HostLife life_;
  const History& history_;
  RunListener& run_listener_;
  /// The latest line of its log that was not an event.
  std::string complaint_;
  std::size_t suspensions_ = 0;
  std::string unsent_;
  bool leaving_ = false;
  bool running_ = true;
};

} // namespace holdfast::faults
