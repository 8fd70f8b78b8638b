#include "tools/holdfast/cli/console.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <system_error>

namespace holdfast::cli {
namespace {

bool write_all(std::FILE* file, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
}

} // namespace

void prepare_standard_streams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd) {
      throw std::system_error(errno, std::generic_category(), "can't open /dev/null");
    }
  }
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
}

void print(std::string_view text) {
  if (!write_all(stdout, text) && errno != EPIPE) {
    throw std::system_error(errno, std::generic_category(), "can't write to stdout");
  }
}

std::string remark(std::string_view message) {
  return "holdfast: " + std::string(message) + '\n';
}

void print_remark(std::string_view message) {
  write_all(stderr, remark(message));
}

} // namespace holdfast::cli
