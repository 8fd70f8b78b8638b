#include "tools/holdfast/rpc/line_channel.hpp"

#include "actors/platform/log.hpp"
#include "protocol/base/limits.hpp"

#include <unistd.h>

#include <utility>

namespace holdfast::cli {

LineChannel::LineChannel(RealWorld& world, Listener listener)
    : world_(world), listener_(std::move(listener)) {
  const auto on_error = [this](const std::string& cause) {
    log(LogLevel::warn, "leaving, because stdout can't be written: " + cause);
    on_drained();
    listener_.on_end();
  };
  const auto on_end = [this] {
    take_piece({}, true);
    listener_.on_end();
  };
  output_ =
      world.write_to(STDOUT_FILENO, {.on_drained = [this] { on_drained(); }, .on_error = on_error});
  input_ =
      world.read_from(STDIN_FILENO, {.on_data = [this](std::string_view bytes) { receive(bytes); },
                                     .on_end = on_end});
}

void LineChannel::receive(std::string_view bytes) {
  while (input_ && !bytes.empty()) {
    const std::size_t newline = bytes.find('\n');
    const bool ends_line = newline != std::string_view::npos;
    take_piece(bytes.substr(0, newline), ends_line);
    bytes.remove_prefix(ends_line ? newline + 1 : bytes.size());
  }
}

void LineChannel::take_piece(std::string_view piece, bool ends_line) {
  if (skipping_) {
    skip_piece(piece, ends_line);
  } else if (partial_line_.size() + piece.size() > limits::request_bytes) {
    listener_.on_long_line(std::string_view(partial_line_).substr(0, limits::salvaged_bytes));
    skip_piece(piece, ends_line);
  } else if (!ends_line) {
    partial_line_ += piece;
  } else if (partial_line_.empty()) {
    listener_.on_line(piece);
  } else {
    partial_line_ += piece;
    listener_.on_line(std::exchange(partial_line_, {}));
  }
}

void LineChannel::skip_piece(std::string_view piece, bool ends_line) {
  const std::size_t kept = std::min(partial_line_.size(), limits::salvaged_bytes);
  std::string end = partial_line_.substr(partial_line_.size() - kept).append(piece);
  // Unlike assigning, this gives the long line's memory back.
  partial_line_.swap(end);
  skipping_ = !ends_line;
  if (ends_line) {
    listener_.on_long_line_end(std::exchange(partial_line_, {}));
  }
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
