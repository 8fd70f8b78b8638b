#pragma once

#include "actors/platform/io/nonblocking_writer.hpp"
#include "tools/sim/chaos/callers_flags.hpp"
#include "tools/sim/chaos/striker.hpp"

namespace holdfast::sim::chaos {

/// Runs a real host, and stands between it and the caller on stdin and stdout. While a fault is
/// taking effect nothing passes either way, so whatever the caller does next finds it in place.
class Relay {
public:
  /// `command` is the host's. Only with `serves` are the caller's requests read.
  Relay(const Argv& command, bool serves, const CallersFlags& flags, ThrowawayTarget& target,
        Striker& striker);

  /// Returns the host's exit code, once all that it said has been passed on.
  int run();

private:
  void turn();
  void wait() const;
  [[nodiscard]] bool wants_requests() const;
  [[nodiscard]] bool wants_answers() const;
  void read_requests();
  void pass_requests();
  void read_log();
  void take_log_line(std::string_view line);
  void pass_answers();
  void write_pending();
  void leave();

  bool serves_;
  const CallersFlags& flags_;
  ThrowawayTarget& target_;
  Striker& striker_;
  Spawned host_;
  NonblockingWriter stdout_{STDOUT_FILENO};
  NonblockingWriter stderr_{STDERR_FILENO};

  std::string from_caller_;
  std::string to_host_;
  std::string from_host_;
  std::string inject_answers_;
  std::string to_caller_;
  std::string log_;
  std::string to_stderr_;
  /// How much of `from_caller_` and of `from_host_` is known to hold no newline.
  std::size_t request_searched_ = 0;
  std::size_t answer_searched_ = 0;
  /// The current line is too long for the host, which will refuse it, so it is not collected.
  bool in_long_line_ = false;
  bool stdin_ended_ = false;
  bool signalled_ = false;
  bool may_release_ = false;
};

} // namespace holdfast::sim::chaos
