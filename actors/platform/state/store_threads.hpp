#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

namespace holdfast {

/// Where the state directory's I/O runs, so that a slow disk holds up only those who wait for it.
/// Jobs of one lane run in order. A thread is added whenever a lane finds none free.
class StoreThreads {
public:
  StoreThreads() = default;
  StoreThreads(const StoreThreads&) = delete;
  StoreThreads& operator=(const StoreThreads&) = delete;
  ~StoreThreads() { finish(); }

  /// `job` must not throw. Throws `std::system_error` if not even one thread can be started.
  void run(const std::string& lane, std::function<void()> job);
  /// Runs all jobs that are left, and ends the threads.
  void finish();

private:
  using Lanes = std::unordered_map<std::string, std::deque<std::function<void()>>>;

  void add_thread();
  void work();

  std::mutex mutex_;
  std::condition_variable wake_;
  /// The lanes that have jobs waiting or under way.
  Lanes lanes_;
  /// The lanes that no thread has taken yet.
  std::deque<std::string> ready_;
  std::vector<std::thread> threads_;
  bool finishing_ = false;
};

} // namespace holdfast
