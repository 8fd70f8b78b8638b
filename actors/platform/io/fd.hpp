#pragma once

#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <unistd.h>

namespace holdfast {

/// Owns a file descriptor.
class Fd {
public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  /// The caller is to close it.
  [[nodiscard]] int release() { return std::exchange(fd_, -1); }
  void reset() {
    if (fd_ >= 0) {
      ::close(std::exchange(fd_, -1));
    }
  }

private:
  int fd_ = -1;
};

/// The system's words for an `errno`, with advice where a limit is to blame.
std::string error_text(int error);

/// Returns `result`, or throws `std::system_error` with `errno` if it is negative.
template <class Result> Result checked(Result result) {
  if (result < 0) {
    throw std::system_error(errno, std::generic_category());
  }
  return result;
}

/// Writes all of `bytes` to a file. Throws `std::system_error`.
void write_all(const Fd& file, std::string_view bytes);

} // namespace holdfast
