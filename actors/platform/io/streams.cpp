#include "actors/platform/io/streams.hpp"

#include "actors/platform/io/nonblocking_writer.hpp"
#include "protocol/base/limits.hpp"

#include <fcntl.h>
#include <poll.h>

namespace holdfast {
namespace {

class FdInput final : public Input {
public:
  // The copy of the fd lets an `Output` watch the same socket.
  FdInput(EventLoop& loop, int fd, InputListener listener)
      : fd_(checked(::fcntl(fd, F_DUPFD_CLOEXEC, 0))),
        watch_(loop.watch(fd_.get(), Readiness::readable,
                          [this, listener = std::move(listener)] { read(listener); })) {}

  void pause() override {
    if (watch_) {
      watch_->pause();
    }
  }

  void resume() override {
    if (watch_) {
      watch_->resume();
    }
  }

private:
  void read(const InputListener& listener) {
    // The fd may be a blocking one, and another reader may have been first.
    if (!is_ready(fd_.get(), POLLIN)) {
      return;
    }
    const auto bytes = read_some(fd_.get());
    if (!bytes) {
      watch_.reset();
      listener.on_end();
    } else if (!bytes->empty()) {
      listener.on_data(*bytes);
    }
  }

  Fd fd_;
  std::unique_ptr<Watch> watch_;
};

class FdOutput final : public Output {
public:
  FdOutput(EventLoop& loop, int fd, OutputListener listener)
      : loop_(loop), writer_(fd), listener_(std::move(listener)) {}

  void write(std::string_view bytes) override {
    if (failure_) {
      return;
    }
    try {
      if (!room_) {
        bytes.remove_prefix(writer_.write(bytes));
        if (bytes.empty()) {
          return;
        }
        room_ = loop_.watch(writer_.fd(), Readiness::writable, [this] { write_backlog(); });
      }
      queue_ += bytes;
    } catch (const std::system_error& error) {
      fail(error);
    }
  }

  [[nodiscard]] std::size_t backlog() const override { return queue_.size() - sent_; }
  [[nodiscard]] std::error_code error() const override { return error_; }

private:
  void write_backlog() {
    try {
      sent_ += writer_.write(std::string_view(queue_).substr(sent_));
    } catch (const std::system_error& error) {
      fail(error);
      return;
    }
    if (backlog() == 0) {
      drop_backlog();
      // Call a copy, because the callback may destroy this output.
      if (const auto on_drained = listener_.on_drained) {
        on_drained();
      }
    } else if (sent_ > backlog() / 2) {
      queue_.erase(0, std::exchange(sent_, 0));
    }
  }

  void drop_backlog() {
    room_.reset();
    std::string().swap(queue_);
    sent_ = 0;
  }

  void fail(const std::system_error& error) {
    drop_backlog();
    error_ = error.code();
    failure_ =
        loop_.make_alarm([on_error = listener_.on_error, cause = error_text(error.code().value())] {
          if (on_error) {
            on_error(cause);
          }
        });
    failure_->set(at_once);
  }

  EventLoop& loop_;
  NonblockingWriter writer_;
  OutputListener listener_;
  std::string queue_;
  std::size_t sent_ = 0;
  /// Set while there is a backlog.
  std::unique_ptr<Watch> room_;
  std::error_code error_;
  std::unique_ptr<Alarm> failure_;
};

} // namespace

std::unique_ptr<Input> make_input(EventLoop& loop, int fd, InputListener listener) {
  return std::make_unique<FdInput>(loop, fd, std::move(listener));
}

std::unique_ptr<Output> make_output(EventLoop& loop, int fd, OutputListener listener) {
  return std::make_unique<FdOutput>(loop, fd, std::move(listener));
}

std::optional<std::string_view> read_some(int fd) {
  thread_local std::vector<char> buffer(limits::read_bytes);
  const auto count = ::read(fd, buffer.data(), buffer.size());
  if (count > 0) {
    return std::string_view(buffer.data(), static_cast<std::size_t>(count));
  }
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
    return std::string_view();
  }
  return std::nullopt;
}

} // namespace holdfast
