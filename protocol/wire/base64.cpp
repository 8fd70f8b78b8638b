#include "protocol/wire/base64.hpp"

#include <array>
#include <cstdint>
#include <cstring>

namespace holdfast {
namespace {

constexpr std::string_view alphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
// Stays above the 24 bits of a group however far it is shifted.
constexpr std::uint64_t not_a_digit = std::uint64_t{1} << 24U;

constexpr auto digit_values = [] {
  std::array<std::uint64_t, 256> values{};
  values.fill(not_a_digit);
  for (std::size_t digit = 0; digit < alphabet.size(); ++digit) {
    values[static_cast<unsigned char>(alphabet[digit])] = digit;
  }
  return values;
}();

/// The two digits for each twelve bits.
constexpr auto digit_pairs = [] {
  std::array<std::array<char, 2>, 4096> pairs{};
  for (std::size_t bits = 0; bits < pairs.size(); ++bits) {
    pairs[bits] = {alphabet[bits >> 6U], alphabet[bits & 63U]};
  }
  return pairs;
}();

std::uint32_t byte_at(const char* bytes, std::size_t at) {
  return static_cast<unsigned char>(bytes[at]);
}

void encode_group(const char* three, char* four) {
  const std::uint32_t group =
      byte_at(three, 0) << 16U | byte_at(three, 1) << 8U | byte_at(three, 2);
  std::memcpy(four, digit_pairs[group >> 12U].data(), 2);
  std::memcpy(four + 2, digit_pairs[group & 4095U].data(), 2);
}

bool decode_group(const char* four, char* three) {
  const std::uint64_t group = digit_values[byte_at(four, 0)] << 18U |
                              digit_values[byte_at(four, 1)] << 12U |
                              digit_values[byte_at(four, 2)] << 6U | digit_values[byte_at(four, 3)];
  three[0] = static_cast<char>(group >> 16U);
  three[1] = static_cast<char>(group >> 8U);
  three[2] = static_cast<char>(group);
  return group < not_a_digit;
}

} // namespace

void append_base64(std::string& out, std::string_view bytes) {
  const std::size_t start = out.size();
  out.resize(start + (bytes.size() + 2) / 3 * 4);
  char* digits = out.data() + start;
  for (; bytes.size() >= 3; bytes.remove_prefix(3), digits += 4) {
    encode_group(bytes.data(), digits);
  }
  if (!bytes.empty()) {
    std::array<char, 3> last{};
    bytes.copy(last.data(), bytes.size());
    encode_group(last.data(), digits);
    digits[3] = '=';
    if (bytes.size() == 1) {
      digits[2] = '=';
    }
  }
}

std::optional<std::string> decode_base64(std::string_view text) {
  if (text.size() % 4 != 0) {
    return std::nullopt;
  }
  std::string bytes(text.size() / 4 * 3, '\0');
  char* place = bytes.data();
  bool valid = true;
  for (; text.size() > 4; text.remove_prefix(4), place += 3) {
    valid &= decode_group(text.data(), place);
  }
  if (!text.empty()) {
    const std::size_t padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
    std::array<char, 4> last{'A', 'A', 'A', 'A'};
    text.copy(last.data(), 4 - padding);
    valid &= decode_group(last.data(), place);
    bytes.resize(bytes.size() - padding);
  }
  return valid ? std::optional(std::move(bytes)) : std::nullopt;
}

} // namespace holdfast
