#include "tools/holdfast/rpc/line_channel.hpp"

#include "actors/platform/log.hpp"
#include "protocol/base/limits.hpp"

#include <unistd.h>

#include <utility>

namespace holdfast::cli {

LineChannel::LineChannel(RealWorld& world, Listener listener)
    : world_(world), on_end_(std::move(listener.on_end)),
      lines_({std::move(listener.on_line), std::move(listener.on_long_line),
              std::move(listener.on_long_line_end)}) {
  const auto on_error = [this](const std::string& cause) {
    log(LogLevel::warn, "leaving, because stdout can't be written: " + cause);
    on_drained();
    on_end_();
  };
  const auto on_end = [this] {
    lines_.finish();
    on_end_();
  };
  output_ =
      world.write_to(STDOUT_FILENO, {.on_drained = [this] { on_drained(); }, .on_error = on_error});
  input_ = world.read_from(
      STDIN_FILENO,
      {.on_data = [this](std::string_view bytes) { lines_.receive(bytes); }, .on_end = on_end});
}

void LineChannel::send(std::string line) {
  line += '\n';
  output_->write(line);
  if (input_ && !paused_ && output_->backlog() > limits::reading_backlog_bytes) {
    paused_ = true;
    input_->pause();
  }
}

bool LineChannel::congested() const {
  return output_->backlog() > limits::streaming_backlog_bytes;
}

void LineChannel::stop_reading() {
  input_.reset();
  lines_.stop();
}

void LineChannel::on_drained() {
  if (std::exchange(paused_, false) && input_) {
    input_->resume();
  }
  if (on_flushed_) {
    std::exchange(on_flushed_, nullptr)();
  }
}

void LineChannel::flush(std::function<void()> done) {
  on_flushed_ = std::move(done);
  flush_alarm_ = world_.make_alarm([this] { watch_flush(); });
  watch_flush();
}

void LineChannel::watch_flush() {
  const std::size_t backlog = output_->backlog();
  if (backlog == 0 || backlog == backlog_at_last_look_) {
    on_drained();
    return;
  }
  backlog_at_last_look_ = backlog;
  flush_alarm_->set(world_.now() + limits::flush_stall);
}

} // namespace holdfast::cli
