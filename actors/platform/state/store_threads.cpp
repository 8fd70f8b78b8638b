#include "actors/platform/state/store_threads.hpp"

#include "protocol/base/limits.hpp"

#include <csignal>
#include <system_error>
#include <utility>

namespace holdfast {

void StoreThreads::run(const std::string& lane, std::function<void()> job) {
  std::unique_lock lock(mutex_);
  const bool is_new = !lanes_.contains(lane);
  if (is_new && threads_.size() <= lanes_.size() && threads_.size() < limits::store_threads) {
    add_thread();
  }
  lanes_[lane].push_back(std::move(job));
  if (is_new) {
    ready_.push_back(lane);
    lock.unlock();
    wake_.notify_one();
  }
}

void StoreThreads::add_thread() {
  // A new thread inherits the mask, and the program's signals are not meant for it.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  try {
    threads_.emplace_back([this] { work(); });
  } catch (const std::system_error&) {
    if (threads_.empty()) {
      ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
      throw;
    }
  }
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void StoreThreads::work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    wake_.wait(lock, [this] { return finishing_ || !ready_.empty(); });
    if (ready_.empty()) {
      return;
    }
    const std::string lane = std::move(ready_.front());
    ready_.pop_front();
    for (auto& jobs = lanes_.at(lane); !jobs.empty(); jobs.pop_front()) {
      auto job = std::move(jobs.front());
      lock.unlock();
      std::exchange(job, {})();
      lock.lock();
    }
    lanes_.erase(lane);
  }
}

void StoreThreads::finish() {
  {
    const std::lock_guard lock(mutex_);
    finishing_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : std::exchange(threads_, {})) {
    thread.join();
  }
  finishing_ = false;
}

} // namespace holdfast
