#include "faults/scenario/whole_file.hpp"

#include <array>
#include <cstring>
#include <fstream>

#include <fcntl.h>
#include <unistd.h>

namespace holdfast::faults {
namespace {

[[noreturn]] void cannot_write(const std::filesystem::path& file, int error) {
  throw UsageError("can't write " + printable(file.string()) + ": " + std::strerror(error));
}

} // namespace

std::string read_file(const std::filesystem::path& file, std::size_t most) {
  std::ifstream input(file, std::ios::binary);
  std::string text;
  std::array<char, 1U << 16U> block{};
  while (input && text.size() <= most) {
    input.read(block.data(), block.size());
    text.append(block.data(), static_cast<std::size_t>(input.gcount()));
  }
  if (!input.is_open() || input.bad()) {
    throw UsageError(std::string("can't be read: ") + std::strerror(errno));
  }
  return text;
}

void write_file(const std::filesystem::path& file, std::string_view text) {
  std::ofstream output(file, std::ios::binary);
  output << text;
  output.close();
  if (output.fail()) {
    cannot_write(file, errno);
  }
}

void check_writable(const std::filesystem::path& file) {
  // A file that exists is not opened: if it is a pipe, its reader would see the close as the end.
  if (const int made = ::open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
      made >= 0) {
    ::close(made);
    ::unlink(file.c_str());
  } else if (errno != EEXIST || (::access(file.c_str(), W_OK) != 0 && errno != ENOENT)) {
    cannot_write(file, errno);
  } else if (std::filesystem::is_directory(file)) {
    cannot_write(file, EISDIR);
  }
}

} // namespace holdfast::faults
