#include "actors/platform/process/ssh_master.hpp"

#include "protocol/backends/ssh.hpp"
#include "protocol/base/limits.hpp"

#include <cstdlib>
#include <fstream>

#include <sys/stat.h>

namespace holdfast {
namespace {

/// A script that execs ssh, beside a subshell that kills the process group once the host's end of
/// stdin closes. A remote command could do the same, but would use up one of `MaxSessions`.
constexpr const char* with_watchdog =
    R"(exec 3<&0; (read -r _ <&3; rm -rf -- "$1"; kill 0) >/dev/null 2>&1 & )"
    R"(shift; exec "$@" </dev/null 3<&-)";

/// `BatchMode` does not reach the ssh of a jump host, which answers the server's questions with
/// empty passwords if it can't ask anybody. This askpass ends that ssh before it sends one.
constexpr const char* askpass_script = R"sh(#!/bin/sh
case $1 in *"'s password: " | "("*)
  printf 'a jump host wants a password or second factor: %s\r\n' "$1" >&2
  kill "$PPID"
esac
exit 1
)sh";

constexpr const char* askpass_name = "askpass";
/// Where no socket can be made, each command logs in.
constexpr const char* no_socket = "none";
/// Keeps a firewall from forgetting the connection, and ends an ssh whose peer is gone.
constexpr const char* keepalive = "-oServerAliveInterval=15";

std::filesystem::path make_socket_directory() {
  for (const std::string& base : socket_bases()) {
    if (auto path = base + "/holdfast.ssh.XXXXXX"; ::mkdtemp(path.data()) != nullptr) {
      return path;
    }
  }
  return {};
}

bool said(const CommandExit& exit, std::string_view words) {
  return exit.errors.find(words) != std::string::npos;
}

} // namespace

Argv ssh_command_argv(const Command& command, const Argv& options) {
  const BackendAddress& backend = command.target.backend;
  return command.shell_command.empty()
             ? ssh_runner_argv(backend, command.python, options)
             : joined(ssh_argv(backend, options), {"exec " + command.shell_command});
}

Launch ssh_launch(Argv argv) {
  // `BatchMode` does not reach the ssh that a jump host needs.
  return {.argv = std::move(argv),
          .environment = {{"SSH_ASKPASS_REQUIRE", "never"}},
          .ending = Ending::terminate};
}

SshMaster::SshMaster(Reaper& reaper, BackendAddress backend,
                     std::optional<KeptMaster::Terms> keeping, std::function<void()> on_change)
    : reaper_(reaper), backend_(std::move(backend)), on_change_(std::move(on_change)),
      directory_(make_socket_directory()), keeping_(std::move(keeping)),
      look_again_(reaper.loop().make_alarm([this] { look_for_socket(); })) {
  if (!directory_.empty()) {
    connect();
  }
  look_again_->set(at_once);
}

SshMaster::SshMaster(Reaper& reaper, std::unique_ptr<KeptMaster> kept)
    : reaper_(reaper), state_(State::ready), socket_(kept->socket()), pid_(kept->pid()),
      kept_(std::move(kept)) {}

SshMaster::~SshMaster() {
  ssh_.reset();
  if (!directory_.empty() && !kept_) {
    // This avoids `remove_all`, which needs a file descriptor when there may be none left.
    ::unlink((directory_ / master_socket_name).c_str());
    ::unlink((directory_ / askpass_name).c_str());
    ::rmdir(directory_.c_str());
  }
}

Argv SshMaster::options(bool may_log_in) const {
  Argv options{"-oControlMaster=no", keepalive, "-S", socket_};
  if (!may_log_in && socket_ != no_socket) {
    options.emplace_back(ssh_without_login);
  }
  return options;
}

std::uint64_t SshMaster::bytes_read() const {
  std::string label;
  std::uint64_t count = 0;
  if (pid_ != 0) {
    std::ifstream("/proc/" + std::to_string(pid_) + "/io") >> label >> count;
  }
  return label == "rchar:" ? count : 0;
}

void SshMaster::retire() {
  if (kept_) {
    kept_->retire();
  }
}

void SshMaster::connect() {
  auto launch = ssh_launch(keeping_ ? KeptMaster::watchdog(*keeping_, directory_)
                                    : Argv{"sh", "-c", with_watchdog, "sh", directory_});
  // Many of ssh's reasons are logged below `ERROR`, and only `DEBUG1` shows how far a login came.
  const auto ssh =
      ssh_argv(backend_, {"-N", "-oControlMaster=yes", "-oControlPersist=no", "-oLogLevel=DEBUG1",
                          keepalive, "-S", directory_ / master_socket_name});
  launch.argv.insert(launch.argv.end(), ssh.begin(), ssh.end());
  launch.input_stays_open = true;
  launch.on_errors = [this](std::string_view log) {
    server_is_openssh_ = server_is_openssh_ || contains(log, "remote software version OpenSSH_");
  };
  const auto askpass = directory_ / askpass_name;
  std::ofstream(askpass) << askpass_script;
  ::chmod(askpass.c_str(), S_IRWXU);
  launch.environment = {{"SSH_ASKPASS", askpass}, {"SSH_ASKPASS_REQUIRE", "force"}};
  ssh_.emplace(reaper_, launch,
               ProcessListener{[](const std::string&) {},
                               [this](CommandExit exit) { exited(std::move(exit)); }});
}

// ssh says nothing when it is ready, but the socket appears only then.
void SshMaster::look_for_socket() {
  const auto socket = directory_ / master_socket_name;
  if (directory_.empty()) {
    become_ready(no_socket);
  } else if (::access(socket.c_str(), F_OK) == 0) {
    pid_ = keeping_ ? master_pid(directory_) : ssh_->pid();
    if (keeping_ && (kept_ = KeptMaster::publish(reaper_.loop(), *keeping_, directory_))) {
      ssh_->let_live();
      if (server_is_openssh_) {
        kept_->note_openssh_server();
      }
    }
    become_ready(socket);
  } else {
    look_again_->set(EventLoop::now() + limits::socket_poll);
  }
}

void SshMaster::exited(CommandExit exit) {
  constexpr int not_found = 127;
  look_again_->cancel();
  pid_ = 0;
  failure_ = std::move(exit);
  failure_.launched = failure_.launched && failure_.code != not_found;
  if (state_ == State::ready) {
    become(State::closed);
  } else if (said(failure_, "unix_listener") || said(failure_, "muxserver_listen")) {
    become_ready(no_socket);
  } else {
    failure_.during_login = true;
    become(State::failed);
  }
}

void SshMaster::become_ready(const std::string& socket) {
  socket_ = socket;
  become(State::ready);
}

void SshMaster::become(State state) {
  state_ = state;
  const auto on_change = on_change_;
  on_change();
}

} // namespace holdfast
