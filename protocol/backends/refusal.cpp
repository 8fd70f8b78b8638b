#include "protocol/backends/refusal.hpp"

#include <algorithm>

namespace holdfast {

std::optional<TransportRefusal>
find_refusal(std::initializer_list<std::span<const KnownWords>> tables, std::string_view text) {
  for (const auto table : tables) {
    for (const auto& [words, outlook] : table) {
      if (contains(text, words)) {
        return TransportRefusal{outlook, line_with(text, words)};
      }
    }
  }
  return std::nullopt;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const auto line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (const auto first = line.find_first_not_of(" \t\r"); first != std::string_view::npos) {
      lines.push_back(line.substr(first, line.find_last_not_of(" \t\r") + 1 - first));
    }
  }
  return lines;
}

std::string last_lines(std::string_view text) {
  const auto lines = lines_of(text);
  if (lines.empty()) {
    return {};
  }
  if (lines.size() == 1 || lines[lines.size() - 2] == lines.back()) {
    return std::string(lines.back());
  }
  return std::string(lines[lines.size() - 2]) + "; " + std::string(lines.back());
}

std::string line_with(std::string_view text, std::string_view words) {
  const auto lines = lines_of(text);
  return std::string(
      *std::ranges::find_if(lines, [&](auto line) { return contains(line, words); }));
}

} // namespace holdfast
