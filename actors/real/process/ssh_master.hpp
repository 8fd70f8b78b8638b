#pragma once

#include "actors/real/process/child.hpp"

#include <filesystem>

namespace holdfast {

/// `argv` as an ssh that can't ask anybody anything.
Launch ssh_launch(Argv argv);

/// One ssh connection that commands share: a ControlMaster that ends with this object, or with the
/// host however that dies.
class SshMaster {
public:
  enum class State {
    connecting,
    /// Commands may start, with `options`.
    ready,
    /// It never connected; see `failure`.
    failed,
    /// It was ready, and has ended.
    closed,
  };

  /// `on_change` follows every change of state, and may destroy the master.
  SshMaster(Reaper& reaper, BackendAddress backend, std::function<void()> on_change);
  SshMaster(const SshMaster&) = delete;
  SshMaster& operator=(const SshMaster&) = delete;
  ~SshMaster();

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] const Argv& options() const { return options_; }
  [[nodiscard]] const CommandExit& failure() const { return failure_; }

private:
  void connect();
  void look_for_socket();
  void exited(CommandExit exit);
  void try_users_master();
  void become(State state);
  void become_ready(const std::optional<std::string>& socket);

  Reaper& reaper_;
  BackendAddress backend_;
  std::function<void()> on_change_;
  State state_ = State::connecting;
  /// Holds the socket. Empty if no place would do.
  std::filesystem::path directory_;
  Argv options_;
  CommandExit failure_;
  std::optional<Child> ssh_;
  std::unique_ptr<Alarm> look_again_;
};

} // namespace holdfast
