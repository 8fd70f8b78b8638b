#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace holdfast {

/// A rising number that can't be mixed up with one of another kind. Zero comes before the first.
template <class Tag> struct Serial {
  std::uint64_t value = 0;

  [[nodiscard]] Serial next() const { return {value + 1}; }
  /// Moves on to the next number and returns it.
  Serial advance() { return *this = next(); }

  friend auto operator<=>(const Serial&, const Serial&) = default;
};

/// Orders the cells of one history, across hosts and kernels.
using CellNumber = Serial<struct CellNumberTag>;
/// Counts the tool calls of one cell.
using ToolCallId = Serial<struct ToolCallTag>;

/// The low `digits` hex digits of `bits`.
inline std::string to_hex(std::uint64_t bits, std::size_t digits = 16) {
  std::string text(digits, '0');
  for (auto place = text.rbegin(); place != text.rend(); ++place, bits >>= 4U) {
    *place = "0123456789abcdef"[bits & 15U];
  }
  return text;
}

} // namespace holdfast
