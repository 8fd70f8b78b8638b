#pragma once

#include "actors/real/io/event_loop.hpp"
#include "actors/real/io/fd.hpp"

#include <map>

namespace holdfast {

/// How a child is ended once nobody wants it. Signals go to its process group.
enum class Ending {
  /// Closed pipes should be enough, and it may have cleaning up to do. Signals follow later.
  patiently,
  /// SIGTERM now, SIGKILL later.
  terminate,
  kill,
};

/// How a child's exit is noticed where a pidfd can't be had.
enum class ExitNotice { sigchld, polling };

/// Waits for the host's children. A pid is signalled only until it is reaped, so never a
/// stranger's.
class Reaper {
public:
  explicit Reaper(EventLoop& loop, ExitNotice notice = ExitNotice::sigchld)
      : loop_(loop), notice_(notice) {}
  Reaper(const Reaper&) = delete;
  Reaper& operator=(const Reaper&) = delete;
  /// Gives dismissed children a moment, then ends them.
  ~Reaper();

  [[nodiscard]] EventLoop& loop() const { return loop_; }

  /// `on_exit` gets the exit code, or 128 plus a signal.
  void adopt(pid_t pid, std::function<void(int)> on_exit);
  /// Ends a child whose `on_exit` has not been called, and now never will be.
  void dismiss(pid_t pid, Ending ending);

private:
  struct Ward {
    std::function<void(int)> on_exit;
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
  std::map<pid_t, Ward> wards_;
  /// Only where a pidfd can't be had.
  std::unique_ptr<Activity> sigchld_;
};

} // namespace holdfast
