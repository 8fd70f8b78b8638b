#include "protocol/schema/wording.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace holdfast {
namespace {

/// The length of the character that `text` begins with, or 0 if it is not UTF-8.
std::size_t character_bytes(std::string_view text) {
  for (std::size_t size = 1; size <= std::min<std::size_t>(4, text.size()); ++size) {
    if (is_utf8(text.substr(0, size))) {
      return size;
    }
  }
  return 0;
}

bool begins_with_control(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  return first < 0x20 || first == 0x7F ||
         (first == 0xC2 && text.size() > 1 && static_cast<unsigned char>(text[1]) < 0xA0);
}

/// Lower case, and without the separators that people mix up.
std::string fold(std::string_view word) {
  std::string folded;
  for (const char letter : word.substr(0, limits::quoted_bytes)) {
    if (letter != '-' && letter != '_' && letter != ' ') {
      folded += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
  }
  return folded;
}

/// Letters added, dropped, changed or swapped with their neighbour.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    const auto two_above = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t change = from[i - 1] == to[j - 1] ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

bool one_begins_the_other(std::string_view first, std::string_view second) {
  return std::min(first.size(), second.size()) >= 3 &&
         (first.starts_with(second) || second.starts_with(first));
}

} // namespace

std::string printable(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string out;
  while (!text.empty()) {
    const std::size_t size = begins_with_control(text) ? 0 : character_bytes(text);
    if (size == 0) {
      const auto byte = static_cast<unsigned char>(text[0]);
      out += {'\\', 'x', hex[byte >> 4U], hex[byte & 15U]};
    }
    out += text.substr(0, size);
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return out;
}

std::string in_quotes(std::string_view word) {
  return "'" + printable(word.substr(0, limits::quoted_bytes)) +
         (word.size() > limits::quoted_bytes ? "...'" : "'");
}

std::string did_you_mean(std::string_view word, std::span<const std::string_view> known) {
  const std::string folded = fold(word);
  std::string_view best;
  std::size_t best_distance = std::string::npos;
  for (const std::string_view candidate : known) {
    const std::string other = fold(candidate);
    const std::size_t distance = edit_distance(folded, other);
    const bool close = distance <= std::max(folded.size(), other.size()) / 3 ||
                       one_begins_the_other(folded, other);
    if (close && distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best.empty() ? "" : "; did you mean " + in_quotes(best) + "?";
}

std::string replace_invalid_utf8(std::string_view text) {
  if (is_utf8(text)) {
    return std::string(text);
  }
  std::string out;
  while (!text.empty()) {
    const std::size_t size = character_bytes(text);
    out += size == 0 ? "\xEF\xBF\xBD" : text.substr(0, size);
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return out;
}

} // namespace holdfast
