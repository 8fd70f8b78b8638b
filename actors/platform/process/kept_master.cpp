#include "actors/platform/process/kept_master.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/schema/record.hpp"

#include <csignal>
#include <cstdlib>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/utsname.h>

namespace holdfast {
namespace {

/// Runs ssh and clears up after it. Once the host's end of stdin has closed, a subshell lets ssh
/// live for as long as holders keep making the file `used` anew. `ControlPersist` would leave the
/// directory behind, and silence a jump host's reason for a failed login.
constexpr const char* keeping_watchdog = R"sh(dir=$1 name=$2 period=$3; shift 3
exec 3<&0
(read -r _ <&3; while rm -- "$dir/used"; do sleep "$period"; done; kill 0) >/dev/null 2>&1 &
trap : TERM PIPE
"$@" </dev/null 3<&-
code=$?
trap '' TERM
exec 2>/dev/null
[ "$(readlink -- "$name")" != "$dir" ] || rm -f -- "$name"
rm -rf -- "$dir"
kill 0
exit "$code")sh";

constexpr const char* used_name = "used";
constexpr const char* openssh_name = "openssh";

std::filesystem::path link_target(const std::filesystem::path& link) {
  std::error_code absent;
  return std::filesystem::read_symlink(link, absent);
}

std::string own_host_name() {
  utsname system{};
  ::uname(&system);
  return std::data(system.nodename);
}

/// Opens a directory that only this user can enter, and takes a holder's lock on it.
Fd hold_directory(const std::filesystem::path& path) {
  Fd directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  const bool held = ::fstat(directory.get(), &status) == 0 && status.st_uid == ::geteuid() &&
                    (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 &&
                    ::flock(directory.get(), LOCK_SH | LOCK_NB) == 0;
  return held ? std::move(directory) : Fd();
}

void make_mark(const Fd& directory, const char* name) {
  const Fd made(::openat(directory.get(), name, O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

struct SocketOwner {
  /// Zero unless a process of this user listens.
  pid_t pid = 0;
  /// The socket is there, and its process has gone.
  bool dead = false;
};

SocketOwner socket_owner(const std::filesystem::path& path) {
  const Fd probe(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.native().copy(std::data(address.sun_path), sizeof address.sun_path - 1);
  if (::connect(probe.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return {.dead = errno == ECONNREFUSED};
  }
  ucred peer{};
  socklen_t size = sizeof peer;
  const bool ours = ::getsockopt(probe.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
                    peer.uid == ::geteuid();
  return {.pid = ours ? peer.pid : 0};
}

} // namespace

std::vector<std::string> socket_bases() {
  constexpr std::size_t directory_name_bytes = std::size("/holdfast.ssh.XXXXXX") - 1;
  std::vector<std::string> bases;
  for (const char* base : std::initializer_list<const char*>{
           std::getenv("XDG_RUNTIME_DIR"), std::getenv("TMPDIR"), "/tmp", "/dev/shm"}) {
    const std::string path = base != nullptr ? base : "";
    // ssh expands `%` and `$` in the path.
    if (path.starts_with('/') && path.find_first_of("%$") == std::string::npos &&
        path.size() + directory_name_bytes <= limits::socket_directory_bytes) {
      bases.push_back(path);
    }
  }
  return bases;
}

pid_t master_pid(const std::filesystem::path& directory) {
  return socket_owner(directory / master_socket_name).pid;
}

std::filesystem::path KeptMaster::name_for(const BackendAddress& backend,
                                           const std::filesystem::path& state_dir,
                                           std::string_view settings) {
  const auto variable = [](const char* name) {
    const char* const value = std::getenv(name);
    return std::string(value != nullptr ? value : "");
  };
  std::string key(settings);
  // Containers and machines may share the place of the name, and reach different servers.
  for (const std::string& part : {backend.uri, backend.context, state_dir.native(),
                                  std::to_string(::geteuid()), variable("SSH_AUTH_SOCK"),
                                  variable("KRB5CCNAME"), link_target("/proc/self/ns/net").native(),
                                  link_target("/proc/self/ns/pid").native(), own_host_name()}) {
    key.append(1, '\0').append(part);
  }
  for (const std::string& base : socket_bases()) {
    if (::access(base.c_str(), W_OK | X_OK) == 0) {
      return base + "/holdfast.ssh." + key_digest(key);
    }
  }
  return {};
}

Argv KeptMaster::watchdog(const Terms& terms, const std::filesystem::path& directory) {
  return {"sh",
          "-c",
          keeping_watchdog,
          "sh",
          directory,
          terms.name,
          std::to_string(terms.period.count())};
}

std::unique_ptr<KeptMaster> KeptMaster::find(EventLoop& loop, const Terms& terms) {
  struct stat link {};
  // In /tmp anybody may have taken the name.
  if (::lstat(terms.name.c_str(), &link) != 0 || !S_ISLNK(link.st_mode) ||
      link.st_uid != ::geteuid()) {
    return nullptr;
  }
  const auto directory = link_target(terms.name);
  Fd lock = hold_directory(directory);
  const SocketOwner owner = lock ? socket_owner(directory / master_socket_name) : SocketOwner{};
  if (owner.pid > 0) {
    return std::make_unique<KeptMaster>(loop, terms, directory, std::move(lock), owner.pid);
  }
  ::unlink(terms.name.c_str());
  if (owner.dead) {
    std::error_code ignored;
    std::filesystem::remove_all(directory, ignored);
  }
  return nullptr;
}

std::unique_ptr<KeptMaster> KeptMaster::publish(EventLoop& loop, const Terms& terms,
                                                const std::filesystem::path& directory) {
  Fd lock = hold_directory(directory);
  const pid_t pid = master_pid(directory);
  if (!lock || pid <= 0 || ::symlink(directory.c_str(), terms.name.c_str()) != 0) {
    return nullptr;
  }
  return std::make_unique<KeptMaster>(loop, terms, directory, std::move(lock), pid);
}

KeptMaster::KeptMaster(EventLoop& loop, Terms terms, std::filesystem::path directory, Fd lock,
                       pid_t pid)
    : terms_(std::move(terms)), directory_(std::move(directory)), lock_(std::move(lock)), pid_(pid),
      mark_again_(loop.make_alarm([this] { mark_used(); })) {
  mark_used();
}

KeptMaster::~KeptMaster() {
  if (has_name()) {
    mark_used();
  } else if (::flock(lock_.get(), LOCK_EX | LOCK_NB) == 0 && master_pid(directory_) == pid_) {
    // The master may be stopped, and deaf to other signals. Its watchdog clears up.
    ::kill(pid_, SIGKILL);
  }
}

void KeptMaster::retire() {
  if (has_name()) {
    ::unlink(terms_.name.c_str());
  }
}

void KeptMaster::note_openssh_server() {
  make_mark(lock_, openssh_name);
}

bool KeptMaster::has_openssh_server() const {
  return ::faccessat(lock_.get(), openssh_name, F_OK, 0) == 0;
}

bool KeptMaster::has_name() const {
  return link_target(terms_.name) == directory_;
}

void KeptMaster::mark_used() {
  make_mark(lock_, used_name);
  mark_again_->set(EventLoop::now() + Duration(terms_.period) / 4);
}

} // namespace holdfast
