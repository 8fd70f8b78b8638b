#pragma once

#include "actors/platform/io/event_loop.hpp"
#include "actors/platform/state/state_directory.hpp"
#include "actors/platform/state/store_threads.hpp"

#include <atomic>

namespace holdfast {

/// The history as JSON Lines. Events are kept as they are and written a moment later, in one
/// append, so a cell doesn't wait for them and several hosts can share a file.
class Trace {
public:
  /// Writes to `file`, or else to rotating files in `traces/`. Throws `UsageError` if `file` can't
  /// be written.
  Trace(EventLoop& loop, StoreThreads& threads, StateDirectory& directory,
        const std::optional<std::filesystem::path>& file, std::string host_id);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  void record(Event event);

private:
  struct Entry {
    Time when;
    Event event;
  };

  void flush();
  // These three run on a store thread.
  void take_descriptor();
  void append(std::string lines);
  void open_current_file(std::size_t incoming);
  [[nodiscard]] std::string line_of(const Entry& entry) const;
  [[nodiscard]] std::string header() const;

  StoreThreads& threads_;
  StateDirectory& directory_;
  std::string host_id_;
  bool rotating_;
  /// False until an event is worth writing, so that a host that is only started and stopped leaves
  /// the state directory alone.
  bool wanted_;
  Time started_ = EventLoop::now();
  std::chrono::system_clock::time_point started_on_wall_ = std::chrono::system_clock::now();
  // Only the store thread uses these three.
  Fd file_;
  bool needs_header_ = true;
  bool complained_ = false;
  /// Events that the store thread has been given and has not written yet.
  std::atomic<std::size_t> backlog_ = 0;
  std::vector<Entry> entries_;
  std::unique_ptr<Alarm> flush_alarm_;
};

} // namespace holdfast
