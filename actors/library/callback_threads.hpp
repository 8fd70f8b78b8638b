#pragma once

#include <condition_variable>
#include <csignal>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

namespace holdfast_v1 {

/// Where the user's code runs. Each job has a thread to itself: in a pool, jobs that block would
/// hold up the others, and a tool call could start after its cell had ended.
class CallbackThreads : public std::enable_shared_from_this<CallbackThreads> {
public:
  /// Jobs get the signal mask of the calling thread, and so do the programs that they start.
  CallbackThreads();

  /// `job` must not throw. Throws `std::system_error` if there is no thread to be had.
  void run(std::function<void()> job);
  /// Waits for all jobs but the one that calls it.
  void wait();

  /// Shares `value`. Its destructor is user code too, and is kept off the host's thread.
  template <class Value> std::shared_ptr<const Value> share(Value value) {
    return {new Value(std::move(value)), [self = shared_from_this()](const Value* shared) {
              self->dispose([shared] { delete shared; });
            }};
  }

private:
  void dispose(const std::function<void()>& destroy);

  sigset_t signal_mask_{};
  std::mutex mutex_;
  std::condition_variable job_ended_;
  std::size_t running_ = 0;
};

/// Inside a `catch`: what was thrown, as valid UTF-8.
std::string describe_exception();

} // namespace holdfast_v1
