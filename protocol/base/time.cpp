#include "protocol/base/time.hpp"

#include <array>
#include <charconv>

namespace holdfast {

std::string describe(Duration duration) {
  const double seconds = to_seconds(std::chrono::round<std::chrono::milliseconds>(duration));
  std::array<char, 32> digits{};
  const auto written =
      std::to_chars(digits.begin(), digits.end(), seconds, std::chars_format::fixed);
  return std::string(digits.data(), written.ptr) + " s";
}

} // namespace holdfast
