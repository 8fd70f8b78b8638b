#include "actors/platform/process/spawn.hpp"

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>

namespace holdfast {
namespace {

rlimit fd_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit;
}

/// The limit before we raised it, if we did.
std::atomic<rlim_t> original_fd_limit = RLIM_INFINITY;

/// Restores the original fd limit while a child is spawned. Programs that use `select` break above
/// 1024 fds, and `posix_spawn` can't set a child's limit.
class OriginalFdLimit {
public:
  OriginalFdLimit() { set(original_fd_limit); }
  OriginalFdLimit(const OriginalFdLimit&) = delete;
  OriginalFdLimit& operator=(const OriginalFdLimit&) = delete;
  ~OriginalFdLimit() { set(ours_.rlim_cur); }

private:
  void set(rlim_t soft) const {
    if (original_fd_limit < ours_.rlim_cur) {
      const rlimit limit{soft, ours_.rlim_max};
      ::setrlimit(RLIMIT_NOFILE, &limit);
    }
  }

  static inline std::mutex mutex;
  std::lock_guard<std::mutex> lock_{mutex};
  rlimit ours_ = fd_limit();
};

class SpawnPlan {
public:
  SpawnPlan() {
    ::posix_spawn_file_actions_init(&actions_);
    ::posix_spawnattr_init(&attributes_);
    sigset_t signals;
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes_, &signals);
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes_, &signals);
    ::posix_spawnattr_setflags(&attributes_,
                               POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  SpawnPlan(const SpawnPlan&) = delete;
  SpawnPlan& operator=(const SpawnPlan&) = delete;
  ~SpawnPlan() {
    ::posix_spawnattr_destroy(&attributes_);
    ::posix_spawn_file_actions_destroy(&actions_);
  }

  /// Makes the child's `fd` a pipe, and returns our end.
  Fd pipe_for(int fd) {
    std::array<int, 2> ends{};
    checked(::pipe2(ends.data(), O_CLOEXEC));
    const bool child_reads = fd == STDIN_FILENO;
    Fd ours(ends[child_reads ? 1 : 0]);
    theirs_.emplace_back(ends[child_reads ? 0 : 1]);
    checked(::fcntl(ours.get(), F_SETFL, O_NONBLOCK));
    require(::posix_spawn_file_actions_adddup2(&actions_, theirs_.back().get(), fd));
    return ours;
  }

  pid_t run(const std::vector<char*>& argv, const std::vector<char*>& environment) {
    // The host may have inherited fds that are not close-on-exec, and a kernel would keep them
    // open.
    require(::posix_spawn_file_actions_addclosefrom_np(&actions_, STDERR_FILENO + 1));
    const OriginalFdLimit limit;
    pid_t pid = 0;
    require(
        ::posix_spawnp(&pid, argv[0], &actions_, &attributes_, argv.data(), environment.data()));
    return pid;
  }

private:
  static void require(int error) {
    if (error != 0) {
      throw std::system_error(error, std::generic_category());
    }
  }

  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
  std::vector<Fd> theirs_;
};

std::vector<std::string> environment_with(const EnvironmentChanges& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!changes.contains(std::string(text.substr(0, text.find('='))))) {
      entries.emplace_back(text);
    }
  }
  for (const auto& [name, value] : changes) {
    if (value) {
      entries.push_back(name + "=" + *value);
    }
  }
  return entries;
}

std::vector<char*> c_strings(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (auto& text : texts) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

void replace_disposition(int signal, void (*from)(int), void (*to)(int)) {
  struct sigaction action {};
  if (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == from) {
    action.sa_handler = to;
    ::sigaction(signal, &action, nullptr);
  }
}

} // namespace

void fill_standard_fds() {
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
    if (::fcntl(fd, F_GETFD) < 0) {
      ::open("/dev/null", O_RDWR);
    }
  }
}

void prepare_host_process() {
  fill_standard_fds();
  auto limit = fd_limit();
  original_fd_limit = std::min(original_fd_limit.load(), limit.rlim_cur);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  replace_disposition(SIGPIPE, SIG_DFL, SIG_IGN);
  // If SIGCHLD were ignored, children would be reaped automatically and their pids reused without
  // our knowing.
  replace_disposition(SIGCHLD, SIG_IGN, SIG_DFL);
}

Spawned spawn(const Argv& argv, const EnvironmentChanges& changes) {
  if (argv.empty()) {
    throw std::system_error(ENOENT, std::generic_category());
  }
  SpawnPlan plan;
  Spawned child{.input = plan.pipe_for(STDIN_FILENO),
                .output = plan.pipe_for(STDOUT_FILENO),
                .errors = plan.pipe_for(STDERR_FILENO)};
  auto arguments = argv;
  auto environment = environment_with(changes);
  child.pid = plan.run(c_strings(arguments), c_strings(environment));
  return child;
}

} // namespace holdfast
