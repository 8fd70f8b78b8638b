#pragma once

#include "actors/real/io/event_loop.hpp"
#include "actors/real/state/state_directory.hpp"

namespace holdfast {

/// The history as JSON Lines. Events are kept as they are and written a moment later, in one
/// append, so a cell doesn't wait for them and several hosts can share a file.
class Trace {
public:
  /// Without `file`, rotating files in `traces/`. Throws `UsageError` if `file` can't be written.
  Trace(EventLoop& loop, StateDirectory& directory,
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

  void take_descriptor();
  void flush();
  void open_current_file(std::size_t incoming);
  [[nodiscard]] std::string line_of(const Entry& entry) const;
  [[nodiscard]] std::string header() const;

  StateDirectory& directory_;
  std::string host_id_;
  bool rotating_;
  /// A host that is only started and stopped leaves the state directory alone.
  bool wanted_;
  Time started_ = EventLoop::now();
  std::chrono::system_clock::time_point started_on_wall_ = std::chrono::system_clock::now();
  Fd file_;
  bool needs_header_ = true;
  bool complained_ = false;
  std::vector<Entry> entries_;
  std::unique_ptr<Alarm> flush_alarm_;
};

} // namespace holdfast
