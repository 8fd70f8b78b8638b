#include "actors/library/host_thread.hpp"

#include "actors/library/callback_threads.hpp"
#include "actors/platform/log.hpp"

#include <csignal>

namespace holdfast_v1 {
namespace {

/// A thread started meanwhile is never picked for the program's signals, and a broken pipe there
/// is only an error code.
class SignalsBlocked {
public:
  SignalsBlocked() {
    sigset_t signals;
    ::sigfillset(&signals);
    // Blocked, these would bypass the program's crash reporter.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) {
      ::sigdelset(&signals, fault);
    }
    ::pthread_sigmask(SIG_BLOCK, &signals, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
  sigset_t before_{};
};

} // namespace

void HostThread::start(const holdfast::AllSettings& settings, holdfast::ClientExecutor executor) {
  auto started = started_.get_future();
  const auto live = [this, settings, executor = std::move(executor)] {
    try {
      holdfast::RealWorld world(
          {.state_dir = settings.state_dir.value_or(""), .trace_file = settings.trace});
      world.set_client_executor(executor);
      holdfast::Engine engine(world, settings);
      serve(world, engine);
    } catch (...) {
      started_.set_exception(std::current_exception());
    }
  };
  {
    const SignalsBlocked blocked;
    thread_ = std::thread(live);
  }
  started.get();
}

void HostThread::serve(holdfast::RealWorld& world, holdfast::Engine& engine) {
  const auto publish = [this](holdfast::RealWorld* its_world, holdfast::Engine* its_engine) {
    const std::lock_guard lock(mutex_);
    world_ = its_world;
    engine_ = its_engine;
  };
  publish(&world, &engine);
  started_.set_value();
  try {
    world.run();
  } catch (...) {
    holdfast::log(holdfast::LogLevel::error, "the host has stopped: " + describe_exception());
  }
  publish(nullptr, nullptr);
}

void HostThread::post(Job job) {
  const std::lock_guard lock(mutex_);
  if (world_ != nullptr) {
    world_->post([engine = engine_, job = std::move(job)] { job(*engine); });
  }
}

void HostThread::stop() {
  post([this](holdfast::Engine& engine) {
    engine.shutdown(
        [world = world_] { world->state_jobs().when_idle([world] { world->stop(); }); });
  });
  if (thread_.joinable()) {
    thread_.join();
  }
}

} // namespace holdfast_v1
