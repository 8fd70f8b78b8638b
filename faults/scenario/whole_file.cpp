#include "faults/scenario/whole_file.hpp"

#include <array>
#include <cstring>
#include <fstream>

namespace holdfast::faults {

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
    throw UsageError("can't write " + printable(file.string()) + ": " + std::strerror(errno));
  }
}

} // namespace holdfast::faults
