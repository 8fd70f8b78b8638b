#include "actors/platform/io/event_loop.hpp"

#include "protocol/base/limits.hpp"

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>

#include <deque>
#include <map>

#include <fcntl.h>

namespace holdfast {

using Executor = asio::io_context::executor_type;
using Timer = asio::basic_waitable_timer<std::chrono::steady_clock,
                                         asio::wait_traits<std::chrono::steady_clock>, Executor>;
using Descriptor = asio::posix::basic_stream_descriptor<Executor>;

class LoopAlarm;
using AlarmQueue = std::multimap<Time, LoopAlarm*>;

struct EventLoop::Core {
  /// Runs a callback, then the actors that it woke.
  template <class Callback> void dispatch(const Callback& callback) {
    dispatching = true;
    try {
      callback();
      run_actors(limits::actor_runs_per_turn);
    } catch (...) {
      end_dispatch();
      throw;
    }
    end_dispatch();
  }

  void end_dispatch() {
    dispatching = false;
    ask_for_turn();
  }

  void run_actors(std::size_t runs) {
    for (; runs > 0 && !runnable.empty(); --runs) {
      const auto actor = runnable.front();
      runnable.pop_front();
      actor.run(limits::messages_per_run);
    }
  }

  void ask_for_turn() {
    if (dispatching || runnable.empty() || std::exchange(turn_asked, true)) {
      return;
    }
    asio::post(io, [this] {
      turn_asked = false;
      dispatch([] {});
    });
  }

  /// The timer only ever moves earlier. Every cell sets and cancels alarms, and one wake-up for
  /// nothing costs less than a system call for each.
  void wake_by(Time when) {
    if (armed && *armed <= when) {
      return;
    }
    armed = when;
    timer.expires_at(when);
    timer.async_wait([this](std::error_code error) {
      if (!error) {
        armed.reset();
        ring_first_alarm();
      }
    });
  }

  void ring_first_alarm();

  asio::io_context io{1};
  asio::executor_work_guard<Executor> work{io.get_executor()};
  Timer timer{io};
  std::optional<Time> armed;
  AlarmQueue alarms;
  std::deque<Runnable> runnable;
  bool dispatching = false;
  bool turn_asked = false;
};

class LoopAlarm final : public Alarm {
public:
  LoopAlarm(EventLoop::Core& core, std::function<void()> ring)
      : core_(core), ring_(std::make_shared<std::function<void()>>(std::move(ring))) {}
  LoopAlarm(const LoopAlarm&) = delete;
  LoopAlarm& operator=(const LoopAlarm&) = delete;
  ~LoopAlarm() override { LoopAlarm::cancel(); }

  void set(Time when) override {
    cancel();
    // An alarm that keeps setting itself in the past must not pass those that are already due.
    when = std::max(when, EventLoop::now());
    entry_ = core_.alarms.emplace(when, this);
    core_.wake_by(when);
  }

  void cancel() override {
    if (entry_) {
      core_.alarms.erase(*entry_);
      entry_.reset();
    }
  }

  /// Shared, because the callback may destroy its alarm.
  [[nodiscard]] std::shared_ptr<std::function<void()>> callback() const { return ring_; }

private:
  EventLoop::Core& core_;
  std::shared_ptr<std::function<void()>> ring_;
  std::optional<AlarmQueue::iterator> entry_;
};

namespace {

class FdWatch final : public Watch {
public:
  FdWatch(EventLoop::Core& core, int fd, Readiness readiness, std::function<void()> on_ready)
      : state_(std::make_shared<State>(core, readiness, std::move(on_ready))) {
    state_->descriptor.assign(fd);
    // Asio makes the fd non-blocking at its first wait. Undo that, as it would affect a shell that
    // shares the fd.
    const int flags = ::fcntl(fd, F_GETFL);
    arm(state_);
    if ((flags & O_NONBLOCK) == 0) {
      ::fcntl(fd, F_SETFL, flags);
    }
  }
  FdWatch(const FdWatch&) = delete;
  FdWatch& operator=(const FdWatch&) = delete;
  ~FdWatch() override {
    state_->wanted = false;
    state_->descriptor.release();
  }

  void pause() override { state_->wanted = false; }
  void resume() override {
    state_->wanted = true;
    arm(state_);
  }

private:
  struct State {
    State(EventLoop::Core& loop, Readiness readiness, std::function<void()> callback)
        : core(loop), descriptor(loop.io), on_ready(std::move(callback)),
          wait(readiness == Readiness::readable ? Descriptor::wait_read : Descriptor::wait_write) {}

    EventLoop::Core& core;
    Descriptor descriptor;
    std::function<void()> on_ready;
    Descriptor::wait_type wait;
    bool wanted = true;
    bool waiting = false;
  };

  static void arm(const std::shared_ptr<State>& state) {
    if (!state->wanted || std::exchange(state->waiting, true)) {
      return;
    }
    // An error means a regular file, which is always ready.
    state->descriptor.async_wait(state->wait, [state](std::error_code) {
      state->waiting = false;
      try {
        if (state->wanted) {
          state->core.dispatch(state->on_ready);
        }
      } catch (...) {
        arm(state);
        throw;
      }
      // Arm the watch last, so that this system call overlaps the work that the actors have handed
      // out.
      arm(state);
    });
  }

  std::shared_ptr<State> state_;
};

class SignalWatch final : public Activity {
public:
  SignalWatch(EventLoop::Core& core, const std::vector<int>& signals,
              std::function<void(int)> on_signal)
      : state_(std::make_shared<State>(core, std::move(on_signal))) {
    for (const int signal : signals) {
      state_->signals->add(signal);
    }
    arm(state_);
  }
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch() override { state_->signals.reset(); }

private:
  struct State {
    State(EventLoop::Core& loop, std::function<void(int)> callback)
        : core(loop), signals(loop.io), on_signal(std::move(callback)) {}

    EventLoop::Core& core;
    std::optional<asio::basic_signal_set<Executor>> signals;
    std::function<void(int)> on_signal;
  };

  static void arm(const std::shared_ptr<State>& state) {
    state->signals->async_wait([state](std::error_code error, int signal) {
      if (!error && state->signals) {
        arm(state);
        state->core.dispatch([&] { state->on_signal(signal); });
      }
    });
  }

  std::shared_ptr<State> state_;
};

} // namespace

// Rings only one alarm a turn. After the host has been paused, waiting input is then read between
// overdue deadlines.
void EventLoop::Core::ring_first_alarm() {
  std::shared_ptr<std::function<void()>> ring;
  if (!alarms.empty() && alarms.begin()->first <= now()) {
    auto* const alarm = alarms.begin()->second;
    ring = alarm->callback();
    alarm->cancel();
  }
  if (!alarms.empty()) {
    wake_by(alarms.begin()->first);
  }
  if (ring) {
    dispatch(*ring);
  }
}

EventLoop::EventLoop() : core_(std::make_unique<Core>()) {}

EventLoop::~EventLoop() = default;

void EventLoop::run() {
  core_->io.run();
  core_->io.restart();
}

void EventLoop::stop() {
  core_->io.stop();
}

void EventLoop::post(std::function<void()> job) {
  asio::post(core_->io, [core = core_.get(), job = std::move(job)] { core->dispatch(job); });
}

void EventLoop::schedule(Runnable actor) {
  core_->runnable.push_back(actor);
  core_->ask_for_turn();
}

void EventLoop::drain() {
  core_->run_actors(std::numeric_limits<std::size_t>::max());
}

Time EventLoop::now() {
  return std::chrono::steady_clock::now();
}

std::unique_ptr<Alarm> EventLoop::make_alarm(std::function<void()> ring) {
  return std::make_unique<LoopAlarm>(*core_, std::move(ring));
}

std::unique_ptr<Watch> EventLoop::watch(int fd, Readiness readiness,
                                        std::function<void()> on_ready) {
  return std::make_unique<FdWatch>(*core_, fd, readiness, std::move(on_ready));
}

std::unique_ptr<Activity> EventLoop::watch_signals(const std::vector<int>& signals,
                                                   std::function<void(int)> on_signal) {
  return std::make_unique<SignalWatch>(*core_, signals, std::move(on_signal));
}

} // namespace holdfast
