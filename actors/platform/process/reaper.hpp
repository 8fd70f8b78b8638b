#pragma once

#include "actors/platform/io/event_loop.hpp"
#include "actors/platform/io/fd.hpp"

#include <map>

namespace holdfast {

/// How a child is ended once nobody wants it. Signals go to its process group.
enum class Ending {
  /// Closing its pipes should make it clean up and exit. Signals follow if it does not.
  patiently,
  /// SIGTERM now, SIGKILL later.
  terminate,
  kill,
  /// It gets no signal, and may outlive the host.
  never,
};

/// How a child's exit is noticed where a pidfd can't be had.
enum class ExitNotice { sigchld, polling };

/// Waits for the host's children. A pid is never signalled after it is reaped, as another process
/// may have it by then.
class Reaper {
public:
  explicit Reaper(EventLoop& loop, ExitNotice notice = ExitNotice::sigchld)
      : loop_(loop), notice_(notice) {}
  Reaper(const Reaper&) = delete;
  Reaper& operator=(const Reaper&) = delete;
  /// Gives the remaining children a moment to exit, then kills them.
  ~Reaper();

  [[nodiscard]] EventLoop& loop() const { return loop_; }

  /// `on_exit` gets the exit code, or 128 plus a signal.
  void adopt(pid_t pid, std::function<void(int)> on_exit);
  /// Ends a child that has not exited yet. Its `on_exit` will not be called.
  void dismiss(pid_t pid, Ending ending);

private:
  struct TrackedChild {
    std::function<void(int)> on_exit;
    bool outlives_host = false;
    Fd pidfd;
    std::unique_ptr<Watch> watch;
    std::unique_ptr<Alarm> escalation;
    std::unique_ptr<Alarm> poll;
  };

  void poll(pid_t pid, Duration pause);
  void collect(pid_t pid);
  void collect_all();
  void wait_for_all(Duration patience);

  EventLoop& loop_;
  ExitNotice notice_;
  std::map<pid_t, TrackedChild> children_;
  /// Watches for SIGCHLD, and is set only where a pidfd can't be had.
  std::unique_ptr<Activity> sigchld_;
};

} // namespace holdfast
