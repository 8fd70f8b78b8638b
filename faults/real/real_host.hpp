#pragma once

#include "faults/play/arena.hpp"
#include "faults/rigs/programs.hpp"

namespace holdfast::faults {

/// What a request says that the scenario doesn't.
struct Whereabouts {
  std::string backend;
  std::string python;
  std::optional<std::string> cwd;
};

/// A result as `holdfast serve` gives it, less its displays.
Result parse_result(std::string_view json);

/// One `holdfast serve` process. Its answers and its history go to the audience.
class RealHost {
public:
  RealHost(Argv command, const EnvironmentChanges& environment, HostLife life,
           const History& history, Audience& audience);

  void call(StepIndex index, const Whereabouts& where);
  void cancel(StepIndex index);
  [[nodiscard]] std::pair<int, int> pipes() const { return program_.pipes(); }
  /// Passes on what has arrived.
  void hear();

  /// `kill -9`. What it had already said is still heard.
  void crash();
  /// Ends its stdin.
  void leave();
  [[nodiscard]] bool running() const { return running_; }

private:
  void take_log_line(std::string_view line);
  void take_message(std::string_view line);
  void send(const std::string& message);

  rigs::Program program_;
  HostLife life_;
  const History& history_;
  Audience& audience_;
  /// The latest line of its log that was not an event.
  std::string complaint_;
  bool leaving_ = false;
  bool running_ = true;
};

} // namespace holdfast::faults
