#pragma once

#include "actors/platform/process/child.hpp"

namespace holdfast {

/// One command through the ssh master that the user keeps open at the `ControlPath` of their
/// config, or through one that another host has kept. It never logs in, and never starts or ends
/// that master.
///
/// The command gets no input until the server has opened its session, so one that gives up has done
/// nothing and may be started another way. The exception is one that only finds or ends a kernel,
/// which may be repeated anyway.
class UsersMasterCommand final : public Process {
public:
  enum class Unusable {
    /// The config names no master, or nothing listens there.
    absent,
    /// The server allows no more sessions on its connection.
    full,
    /// The master or its link has stalled.
    silent,
  };

  struct Options {
    /// Where the master listens. If this is empty, ssh is asked.
    std::string socket;
    /// How long the server may take to open the session. Empty means for ever.
    std::optional<Duration> patience;
    /// The server takes a command line of any length.
    bool long_commands = false;
  };

  /// `command` must outlive this. Either `listener` or `on_unusable` is called, and may destroy it.
  UsersMasterCommand(Reaper& reaper, Command& command, Options options, ProcessListener listener,
                     std::function<void(Unusable)> on_unusable);

  void write(std::string bytes) override;
  void distrust() override {}

  [[nodiscard]] const std::string& socket() const { return options_.socket; }
  /// What `ssh -G` has printed, if it was asked.
  [[nodiscard]] const std::string& settings() const { return settings_; }

private:
  void find_socket();
  void launch();
  void release_input();
  void exited(CommandExit exit);
  void give_up(Unusable reason);

  Reaper& reaper_;
  Command& command_;
  Options options_;
  ProcessListener listener_;
  std::function<void(Unusable)> on_unusable_;
  std::string settings_;
  /// How much of the input has gone in the command line.
  std::size_t primed_bytes_ = 0;
  bool session_open_ = false;
  std::optional<Child> ssh_;
  std::unique_ptr<Alarm> out_of_patience_;
};

} // namespace holdfast
