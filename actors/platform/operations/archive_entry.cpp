#include "actors/platform/operations/archive_entry.hpp"

#include "protocol/base/serial.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

namespace holdfast {
namespace {

constexpr auto entry_kind_words =
    std::to_array<std::string_view>({"hfa1", "file", "folder", "link", "end"});

/// Removes a word and the blank after it from `text`.
std::string_view take_header_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(text.size(), word.size() + 1));
  return word;
}

/// A number that is too large for its type becomes the largest, as a date past 2262 does.
template <class Number> bool take_header_number(std::string_view& text, Number& number) {
  const std::string_view word = take_header_word(text);
  const auto [end, problem] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (problem == std::errc::result_out_of_range) {
    using Range = std::numeric_limits<Number>;
    number = word.starts_with('-') ? Range::min() : Range::max();
  }
  return problem != std::errc::invalid_argument && end == word.data() + word.size();
}

} // namespace

std::string entry_opening(const ArchiveEntry& entry) {
  return std::string(entry_kind_words.at(static_cast<std::size_t>(entry.kind))) + ' ' +
         std::to_string(entry.mode) + ' ' + std::to_string(entry.modified) + ' ' +
         std::to_string(entry.path.size()) + ' ' + std::to_string(entry.content_bytes) + '\n' +
         entry.path;
}

std::optional<std::pair<ArchiveEntry, std::uint64_t>> parse_entry_header(std::string_view line) {
  const auto* const kind = std::ranges::find(entry_kind_words, take_header_word(line));
  ArchiveEntry entry;
  std::uint64_t path_bytes = 0;
  if (kind == entry_kind_words.end() || !take_header_number(line, entry.mode) ||
      !take_header_number(line, entry.modified) || !take_header_number(line, path_bytes) ||
      !take_header_number(line, entry.content_bytes) || !line.empty()) {
    return std::nullopt;
  }
  entry.kind = static_cast<EntryKind>(kind - entry_kind_words.begin());
  entry.mode &= 0777U;
  return std::pair(std::move(entry), path_bytes);
}

std::string start_content(const ArchiveStart& start) {
  return std::to_string(start.files) + ' ' + std::to_string(start.bytes) + ' ' + start.name;
}

std::optional<ArchiveStart> parse_start_content(std::string_view content) {
  ArchiveStart start;
  if (!take_header_number(content, start.files) || !take_header_number(content, start.bytes)) {
    return std::nullopt;
  }
  start.name = content;
  return start;
}

bool is_downward_path(std::string_view path) {
  const std::string closed = '/' + std::string(path) + '/';
  const auto holds = [&](std::string_view part) { return closed.find(part) != std::string::npos; };
  return !holds("//") && !holds("/./") && !holds("/../") && !holds({"\0", 1});
}

void EntryChecksum::add(std::string_view bytes) {
  // For a null pointer, libdeflate starts afresh.
  if (!bytes.empty()) {
    crc_ = libdeflate_crc32(crc_, bytes.data(), bytes.size());
  }
}

std::string EntryChecksum::digits() const {
  return to_hex(crc_, entry_checksum_digits);
}

} // namespace holdfast
