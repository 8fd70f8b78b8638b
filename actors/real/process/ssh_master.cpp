#include "actors/real/process/ssh_master.hpp"

#include "protocol/model/limits.hpp"

#include <cstdlib>

namespace holdfast {
namespace {

/// Becomes ssh, beside a subshell that waits for the host's end of stdin to close and then ends
/// this process group. A remote command could do the same, but would use up one of `MaxSessions`.
constexpr const char* with_watchdog =
    R"(exec 3<&0; (read -r _ <&3; rm -rf -- "$1"; kill 0) >/dev/null 2>&1 & )"
    R"(shift; exec "$@" </dev/null 3<&-)";

constexpr const char* socket_name = "s";
/// Keeps a firewall from forgetting the connection, and ends an ssh whose peer is gone.
constexpr const char* keepalive = "-oServerAliveInterval=15";

std::filesystem::path make_socket_directory() {
  for (const char* base : std::initializer_list<const char*>{
           std::getenv("XDG_RUNTIME_DIR"), std::getenv("TMPDIR"), "/tmp", "/dev/shm"}) {
    auto path = std::string(base != nullptr ? base : "") + "/holdfast.ssh.XXXXXX";
    // ssh expands `%` and `$` in the path.
    if (base != nullptr && *base == '/' && path.size() <= limits::socket_directory_bytes &&
        path.find_first_of("%$") == std::string::npos && ::mkdtemp(path.data()) != nullptr) {
      return path;
    }
  }
  return {};
}

bool said(const CommandExit& exit, std::string_view words) {
  return exit.errors.find(words) != std::string::npos;
}

} // namespace

Launch ssh_launch(Argv argv) {
  // `BatchMode` does not reach the ssh that a jump host needs.
  return {.argv = std::move(argv),
          .environment = {{"SSH_ASKPASS_REQUIRE", "never"}},
          .ending = Ending::terminate};
}

SshMaster::SshMaster(Reaper& reaper, BackendAddress backend, std::function<void()> on_change)
    : reaper_(reaper), backend_(std::move(backend)), on_change_(std::move(on_change)),
      directory_(make_socket_directory()),
      look_again_(reaper.loop().make_alarm([this] { look_for_socket(); })) {
  if (!directory_.empty()) {
    connect();
  }
  look_again_->set(at_once);
}

SshMaster::~SshMaster() {
  ssh_.reset();
  if (!directory_.empty()) {
    // Not `remove_all`, which needs a file descriptor when there may be none left.
    ::unlink((directory_ / socket_name).c_str());
    ::rmdir(directory_.c_str());
  }
}

void SshMaster::connect() {
  auto launch = ssh_launch({"sh", "-c", with_watchdog, "sh", directory_});
  const auto ssh = ssh_argv(backend_, {"-N", "-oControlMaster=yes", "-oControlPersist=no",
                                       keepalive, "-S", directory_ / socket_name});
  launch.argv.insert(launch.argv.end(), ssh.begin(), ssh.end());
  launch.input_stays_open = true;
  ssh_.emplace(reaper_, launch,
               ProcessListener{[](const std::string&) {},
                               [this](CommandExit exit) { exited(std::move(exit)); }});
}

// ssh says nothing when it is ready, but the socket appears only then.
void SshMaster::look_for_socket() {
  const auto socket = directory_ / socket_name;
  if (directory_.empty()) {
    become_ready("none");
  } else if (::access(socket.c_str(), F_OK) == 0) {
    become_ready(socket);
  } else {
    look_again_->set(EventLoop::now() + limits::socket_poll);
  }
}

void SshMaster::exited(CommandExit exit) {
  constexpr int not_found = 127;
  look_again_->cancel();
  failure_ = std::move(exit);
  failure_.launched = failure_.launched && failure_.code != not_found;
  if (state_ == State::ready) {
    become(State::closed);
  } else if (said(failure_, "unix_listener") || said(failure_, "muxserver_listen")) {
    become_ready("none");
  } else if (said(failure_, "Permission denied (")) {
    try_users_master();
  } else {
    become(State::failed);
  }
}

// Where logging in takes a password or a second factor, people keep a master of their own open.
// Commands may pass through it; nothing here starts or ends it.
void SshMaster::try_users_master() {
  const auto checked = [this](const CommandExit& exit) {
    if (exit.code == 0) {
      become_ready(std::nullopt);
    } else {
      become(State::failed);
    }
  };
  ssh_.emplace(reaper_, ssh_launch(ssh_argv(backend_, {"-O", "check"})),
               ProcessListener{[](const std::string&) {}, checked});
}

void SshMaster::become_ready(const std::optional<std::string>& socket) {
  options_ = {"-oControlMaster=no", keepalive};
  if (socket) {
    options_.insert(options_.end(), {"-S", *socket});
  }
  become(State::ready);
}

void SshMaster::become(State state) {
  state_ = state;
  const auto on_change = on_change_;
  on_change();
}

} // namespace holdfast
