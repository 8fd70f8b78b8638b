#include "actors/library/callback_threads.hpp"

#include "protocol/schema/wording.hpp"

#include <system_error>
#include <thread>

namespace holdfast_v1 {
namespace {

/// Whose job this thread runs, if any.
thread_local const CallbackThreads* employer = nullptr;

} // namespace

CallbackThreads::CallbackThreads() {
  ::pthread_sigmask(SIG_SETMASK, nullptr, &signal_mask_);
}

void CallbackThreads::run(std::function<void()> job) {
  // Shared, so that a job which gets no thread is not destroyed under the lock.
  const auto shared = std::make_shared<std::function<void()>>(std::move(job));
  const std::lock_guard lock(mutex_);
  std::thread([self = shared_from_this(), shared] {
    ::pthread_sigmask(SIG_SETMASK, &self->signal_mask_, nullptr);
    employer = self.get();
    (*shared)();
    *shared = nullptr;
    const std::lock_guard ending(self->mutex_);
    --self->running_;
    self->job_ended_.notify_all();
  }).detach();
  ++running_;
}

void CallbackThreads::wait() {
  const std::size_t own = employer == this ? 1 : 0;
  std::unique_lock lock(mutex_);
  job_ended_.wait(lock, [&] { return running_ == own; });
}

void CallbackThreads::dispose(const std::function<void()>& destroy) {
  if (employer == this) {
    destroy();
    return;
  }
  try {
    run(destroy);
  } catch (const std::system_error&) {
    destroy();
  }
}

std::string describe_exception() {
  try {
    throw;
  } catch (const std::exception& error) {
    return holdfast::replace_invalid_utf8(error.what());
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

} // namespace holdfast_v1
