#include "actors/platform/process/reaper.hpp"

#include "protocol/base/limits.hpp"

#include <csignal>
#include <thread>

#include <sys/syscall.h>
#include <sys/wait.h>

namespace holdfast {
namespace {

constexpr int signal_base = 128;
constexpr int unknown_exit = 255;

std::optional<int> exit_code_of(pid_t pid) {
  int status = 0;
  const pid_t found = ::waitpid(pid, &status, WNOHANG);
  if (found == 0) {
    return std::nullopt;
  }
  if (found < 0) {
    return unknown_exit; // A program that embeds us has reaped it.
  }
  return WIFSIGNALED(status) ? signal_base + WTERMSIG(status) : WEXITSTATUS(status);
}

} // namespace

Reaper::~Reaper() {
  std::erase_if(children_, [](const auto& entry) { return entry.second.outlives_host; });
  for (auto& [pid, child] : children_) {
    child.on_exit = nullptr;
  }
  for (const int signal : {SIGTERM, SIGKILL}) {
    wait_for_all(limits::exit_patience);
    for (const auto& [pid, child] : children_) {
      ::kill(-pid, signal);
    }
  }
  wait_for_all(limits::exit_patience);
}

void Reaper::adopt(pid_t pid, std::function<void(int)> on_exit) {
  auto& child = children_[pid];
  child.on_exit = std::move(on_exit);
  try {
    child.pidfd = Fd(static_cast<int>(checked(::syscall(SYS_pidfd_open, pid, 0))));
    child.watch =
        loop_.watch(child.pidfd.get(), Readiness::readable, [this, pid] { collect(pid); });
  } catch (const std::system_error&) {
    if (notice_ == ExitNotice::polling) {
      poll(pid, limits::first_retry);
    } else if (!sigchld_) {
      sigchld_ = loop_.watch_signals({SIGCHLD}, [this](int) { collect_all(); });
      loop_.post([this] { collect_all(); });
    }
  }
}

void Reaper::dismiss(pid_t pid, Ending ending) {
  auto& child = children_.at(pid);
  child.on_exit = nullptr;
  if (ending == Ending::never) {
    child.outlives_host = true;
    return;
  }
  if (ending != Ending::patiently) {
    ::kill(-pid, ending == Ending::kill ? SIGKILL : SIGTERM);
  }
  const auto next = ending == Ending::patiently ? Ending::terminate : Ending::kill;
  child.escalation = loop_.make_alarm([this, pid, next] { dismiss(pid, next); });
  if (ending != Ending::kill) {
    child.escalation->set(EventLoop::now() + limits::child_patience);
  }
}

void Reaper::poll(pid_t pid, Duration pause) {
  auto& alarm = children_.at(pid).poll;
  alarm = loop_.make_alarm([this, pid, pause] {
    poll(pid, std::min<Duration>(2 * pause, limits::last_retry));
    collect(pid);
  });
  alarm->set(EventLoop::now() + pause);
}

void Reaper::collect(pid_t pid) {
  const auto code = exit_code_of(pid);
  if (!code) {
    return;
  }
  const auto on_exit = std::move(children_.at(pid).on_exit);
  children_.erase(pid);
  if (on_exit) {
    on_exit(*code);
  }
}

void Reaper::collect_all() {
  // A callback may adopt or dismiss others, but only `collect` removes one.
  for (auto next = children_.begin(); next != children_.end();) {
    collect((next++)->first);
  }
}

void Reaper::wait_for_all(Duration patience) {
  const auto deadline = EventLoop::now() + patience;
  for (collect_all(); !children_.empty() && EventLoop::now() < deadline; collect_all()) {
    std::this_thread::sleep_for(std::chrono::microseconds{200});
  }
}

} // namespace holdfast
