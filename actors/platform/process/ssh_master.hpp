#pragma once

#include "actors/platform/process/child.hpp"
#include "actors/platform/process/kept_master.hpp"

#include <filesystem>

namespace holdfast {

/// Launches `argv`, an ssh command line, so that it can't prompt for anything.
Launch ssh_launch(Argv argv);
/// The ssh command line for `command`, with `options`.
Argv ssh_command_argv(const Command& command, const Argv& options);

/// An ssh that its master does not serve logs in by itself. This option prevents that, with a proxy
/// that always fails.
inline constexpr const char* ssh_without_login = "-oProxyCommand=false";

/// One ssh connection that commands share: a ControlMaster that ends with this object, or with the
/// host however that dies, unless it is kept for later hosts.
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
  /// With `keeping`, it is kept if no other master has that name by the time it is ready.
  SshMaster(Reaper& reaper, BackendAddress backend, std::optional<KeptMaster::Terms> keeping,
            std::function<void()> on_change);
  /// Adopts a master that another host has kept. It is `ready`, and stays so even if it dies.
  SshMaster(Reaper& reaper, std::unique_ptr<KeptMaster> kept);
  SshMaster(const SshMaster&) = delete;
  SshMaster& operator=(const SshMaster&) = delete;
  ~SshMaster();

  [[nodiscard]] State state() const { return state_; }
  /// `may_log_in` lets a command connect by itself if this master is full or has just died.
  [[nodiscard]] Argv options(bool may_log_in) const;
  /// All that ssh has read so far, from the network and from its commands. Zero if unknown.
  [[nodiscard]] std::uint64_t bytes_read() const;
  [[nodiscard]] const CommandExit& failure() const { return failure_; }
  [[nodiscard]] bool adopted() const { return kept_ && !ssh_; }
  [[nodiscard]] const std::string& socket() const { return socket_; }
  [[nodiscard]] bool takes_long_commands() const { return kept_ && kept_->has_openssh_server(); }
  /// No later host will use it.
  void retire();

private:
  void connect();
  void look_for_socket();
  void exited(CommandExit exit);
  void become(State state);
  void become_ready(const std::string& socket);

  Reaper& reaper_;
  BackendAddress backend_;
  std::function<void()> on_change_;
  State state_ = State::connecting;
  /// The directory that holds the control socket. Empty if none could be made.
  std::filesystem::path directory_;
  /// The control socket's path, as given to `-S`.
  std::string socket_;
  /// That of ssh itself while it is ready, else zero.
  pid_t pid_ = 0;
  bool server_is_openssh_ = false;
  CommandExit failure_;
  std::optional<KeptMaster::Terms> keeping_;
  std::unique_ptr<KeptMaster> kept_;
  std::optional<Child> ssh_;
  std::unique_ptr<Alarm> look_again_;
};

} // namespace holdfast
