#pragma once

#include "actors/platform/io/fd.hpp"

namespace holdfast {

/// Writes to an fd without ever waiting. It does not set `O_NONBLOCK`, which every process that
/// shares the fd would feel.
class NonblockingWriter {
public:
  explicit NonblockingWriter(int fd);

  /// How many of `bytes` the fd took. Throws `std::system_error`.
  [[nodiscard]] std::size_t write(std::string_view bytes) const;

  /// The fd to wait on for room.
  [[nodiscard]] int fd() const { return reopened_ ? reopened_.get() : fd_; }

private:
  enum class Method { plain, socket, polled };

  [[nodiscard]] ssize_t write_once(std::string_view bytes) const;

  int fd_;
  Fd reopened_;
  Method method_ = Method::plain;
};

/// Whether `events` of `poll` hold for `fd` now; also at an error or a hang-up.
bool is_ready(int fd, short events);

} // namespace holdfast
