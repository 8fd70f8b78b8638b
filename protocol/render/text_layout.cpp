#include "protocol/render/text_layout.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

namespace holdfast {
namespace {

constexpr std::string_view marker_opening = "\n[... ";
constexpr std::string_view marker_closing = " bytes omitted ...]\n";
/// With the 20 digits of any count.
constexpr std::size_t marker_room = marker_opening.size() + 20 + marker_closing.size();
/// A limit of a few bytes must not hide an error's last line.
constexpr std::size_t shortest_text = 200;

bool is_inside_character(std::string_view text, std::size_t position) {
  return position < text.size() && (static_cast<unsigned char>(text[position]) & 0xC0) == 0x80;
}

} // namespace

void add_line(std::string& text, std::string_view line) {
  if (!line.empty()) {
    text.append(text.empty() || text.ends_with('\n') ? "" : "\n").append(line);
  }
}

std::string cut_middle(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) {
    return std::string(text);
  }
  const std::size_t kept = limit - std::min(limit, marker_room);
  std::size_t head = kept * 2 / 5;
  std::size_t tail = text.size() - (kept - head);
  while (head > 0 && is_inside_character(text, head)) {
    --head;
  }
  while (is_inside_character(text, tail)) {
    ++tail;
  }
  std::uint64_t behind_markers = 0;
  std::size_t marker_bytes = 0;
  for (std::size_t at = text.find(marker_opening, head - std::min(head, marker_room)); at < tail;
       at = text.find(marker_opening, at + 1)) {
    std::uint64_t count = 0;
    const char* last = text.data() + text.size();
    const auto number = std::from_chars(text.data() + at + marker_opening.size(), last, count);
    const auto end = static_cast<std::size_t>(number.ptr - text.data()) + marker_closing.size();
    if (end > head && std::string_view(number.ptr, last).starts_with(marker_closing)) {
      head = std::min(head, at);
      tail = std::max(tail, end);
      behind_markers += count;
      marker_bytes += end - at;
    }
  }
  return std::string(text.substr(0, head))
      .append(marker_opening)
      .append(std::to_string(tail - head - std::min(tail - head, marker_bytes) + behind_markers))
      .append(marker_closing)
      .append(text.substr(tail));
}

void TextLayout::add_words(std::string words) {
  if (!words.empty()) {
    parts_.push_back({.words = std::move(words)});
  }
}

void TextLayout::add_text(std::string_view text) {
  if (!text.empty()) {
    parts_.push_back({.text = text});
  }
}

std::size_t TextLayout::size() const {
  std::size_t bytes = 0;
  for (const Part& part : parts_) {
    bytes += (bytes == 0 ? 0 : 1) + part.words.size() + part.text.size();
  }
  return bytes;
}

std::size_t TextLayout::longest_text(std::size_t limit) const {
  std::size_t words = size();
  if (words <= limit) {
    return limit;
  }
  std::vector<std::size_t> sizes;
  for (const Part& part : parts_) {
    sizes.push_back(part.text.size());
    words -= part.text.size();
  }
  std::ranges::sort(sizes, std::greater{});
  std::size_t room = limit - std::min(limit, words);
  for (; sizes.size() > 1 && sizes.back() <= room / sizes.size(); sizes.pop_back()) {
    room -= sizes.back();
  }
  return std::max(room / sizes.size(), shortest_text);
}

std::string TextLayout::join(std::size_t limit) const {
  const std::size_t longest = longest_text(limit);
  std::string text;
  for (const Part& part : parts_) {
    add_line(text, part.words);
    add_line(text, cut_middle(part.text, longest));
  }
  return text;
}

} // namespace holdfast
