#pragma once

#include "actors/platform/io/activity.hpp"
#include "actors/runtime/world.hpp"

namespace holdfast {

/// Calls back for as long as an fd is ready: once a turn, so that no fd starves the others. The
/// call may be spurious. Destroy it before the fd is closed.
class Watch : public Activity {
public:
  virtual void pause() = 0;
  virtual void resume() = 0;
};

enum class Readiness { readable, writable };

/// The host's one Asio loop. Whatever it makes may be destroyed from its own callback. Actors that
/// a callback wakes run as soon as it returns, without a trip through the kernel.
class EventLoop {
public:
  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  void run();
  void stop();
  void post(std::function<void()> job);

  void schedule(Runnable actor);
  void drain();

  static Time now();
  std::unique_ptr<Alarm> make_alarm(std::function<void()> ring);
  /// Leaves the fd's flags as they are. Throws `std::system_error`.
  std::unique_ptr<Watch> watch(int fd, Readiness readiness, std::function<void()> on_ready);
  std::unique_ptr<Activity> watch_signals(const std::vector<int>& signals,
                                          std::function<void(int)> on_signal);

  struct Core;

private:
  std::unique_ptr<Core> core_;
};

/// An alarm that is set to this time rings on the loop's next turn.
inline constexpr Time at_once{};

} // namespace holdfast
