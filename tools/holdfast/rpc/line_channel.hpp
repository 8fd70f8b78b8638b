#pragma once

#include "actors/platform/real_world.hpp"
#include "tools/holdfast/rpc/line_splitter.hpp"

namespace holdfast::cli {

/// Lines on stdin and stdout, with bounded memory whatever the other end does.
class LineChannel {
public:
  struct Listener {
    /// These three are as in `LineSplitter::Listener`.
    std::function<void(std::string_view)> on_line;
    std::function<void(std::string_view)> on_long_line;
    std::function<void(std::string_view)> on_long_line_end;
    /// Stdin has ended, or stdout can't be written. May come twice.
    std::function<void()> on_end;
  };

  LineChannel(RealWorld& world, Listener listener);

  /// Adds the newline. Reading pauses while the other end is far behind.
  void send(std::string line);
  /// Whether messages that may be left out should be.
  [[nodiscard]] bool congested() const;

  /// No line is delivered after this.
  void stop_reading();
  /// Calls `done` once all has been written, or the other end has stopped taking it.
  void flush(std::function<void()> done);

private:
  void on_drained();
  void watch_flush();

  RealWorld& world_;
  std::function<void()> on_end_;
  LineSplitter lines_;
  std::unique_ptr<Output> output_;
  std::unique_ptr<Input> input_;
  bool paused_ = false;
  std::function<void()> on_flushed_;
  std::unique_ptr<Alarm> flush_alarm_;
  std::size_t backlog_at_last_look_ = 0;
};

} // namespace holdfast::cli
