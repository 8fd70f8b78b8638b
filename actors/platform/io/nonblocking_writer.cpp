#include "actors/platform/io/nonblocking_writer.hpp"

#include <algorithm>
#include <climits>

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

namespace holdfast {
namespace {

/// Opening the master side of a terminal again would make a new terminal.
bool is_terminal_slave(int fd) {
  unsigned number = 0;
  return ::isatty(fd) != 0 && ::ioctl(fd, TIOCGPTN, &number) != 0;
}

} // namespace

NonblockingWriter::NonblockingWriter(int fd) : fd_(fd) {
  struct stat status {};
  const int flags = ::fcntl(fd, F_GETFL);
  if (::fstat(fd, &status) != 0 || S_ISREG(status.st_mode) || (flags & O_NONBLOCK) != 0 ||
      (flags & O_ACCMODE) == O_RDONLY) {
    return;
  }
  if (S_ISSOCK(status.st_mode)) {
    method_ = Method::socket;
    return;
  }
  if (S_ISFIFO(status.st_mode) || is_terminal_slave(fd)) {
    // Unlike `dup`, reopening gives an fd whose flags no other process shares.
    const auto path = "/proc/self/fd/" + std::to_string(fd);
    reopened_ = Fd(::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  }
  method_ = reopened_ ? Method::plain : Method::polled;
}

std::size_t NonblockingWriter::write(std::string_view bytes) const {
  std::size_t taken = 0;
  while (taken < bytes.size()) {
    const auto written = write_once(bytes.substr(taken));
    if (written == 0 || (written < 0 && (errno == EAGAIN || errno == EINTR))) {
      break;
    }
    taken += static_cast<std::size_t>(checked(written));
  }
  return taken;
}

ssize_t NonblockingWriter::write_once(std::string_view bytes) const {
  switch (method_) {
  case Method::socket:
    return ::send(fd_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  case Method::polled:
    // A pipe that polls as writable takes `PIPE_BUF` bytes without blocking.
    return is_ready(fd_, POLLOUT)
               ? ::write(fd_, bytes.data(), std::min<std::size_t>(bytes.size(), PIPE_BUF))
               : 0;
  case Method::plain:
    break;
  }
  return ::write(fd(), bytes.data(), bytes.size());
}

bool is_ready(int fd, short events) {
  pollfd query{.fd = fd, .events = events};
  return ::poll(&query, 1, 0) > 0;
}

} // namespace holdfast
