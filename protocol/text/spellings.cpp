#include "protocol/text/spellings.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/text/ascii.hpp"
#include "protocol/text/terminal_filter.hpp"

#include <algorithm>
#include <bit>

namespace holdfast {
namespace {

/// Shorter lines of a value, such as a closing brace, say nothing about it.
constexpr std::size_t shortest_line = 8;

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(space)));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

/// As Python's `repr` or JSON would write it between these quotes.
std::string quoted(std::string_view text, char quote) {
  std::string result;
  for (const char c : text) {
    const char escaped = c == '\n' ? 'n' : c == '\r' ? 'r' : c == '\t' ? 't' : c;
    if (escaped != c || c == quote || c == '\\')
      result += '\\';
    result += escaped;
  }
  return result;
}

/// Overlapping pieces, each short enough to be held back whole.
void add_pieces(std::string_view text, std::vector<std::string>& spellings) {
  constexpr std::size_t piece = limits::held_back_bytes / 2;
  for (; text.size() > piece; text.remove_prefix(std::min(piece / 2, text.size() - piece)))
    spellings.emplace_back(text.substr(0, piece));
  spellings.emplace_back(text);
}

std::string hexadecimal(std::uint32_t number, int digits) {
  std::string result;
  while (digits-- > 0)
    result += "0123456789abcdef"[number >> (4 * digits) & 0xF];
  return result;
}

/// As `json.dumps` writes the characters outside ASCII. `text` is valid UTF-8.
std::string with_unicode_escapes(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    const int following = std::countl_one(lead) - 1;
    std::uint32_t code = lead & 0x3FU >> std::max(following, 0);
    for (int i = 0; i < following && at < text.size(); ++i)
      code = code << 6 | (static_cast<unsigned char>(text[at++]) & 0x3FU);
    if (lead < 0x80)
      result += static_cast<char>(lead);
    else if (code <= 0xFFFF)
      result += "\\u" + hexadecimal(code, 4);
    else
      result += "\\u" + hexadecimal(0xD7C0 + (code >> 10), 4) + "\\u" +
                hexadecimal(0xDC00 + (code & 0x3FF), 4);
  }
  return result;
}

/// Libraries agree on `&`, `<` and `>`, but each has its own way with quotes.
std::string for_html(std::string_view text, std::string_view double_quote,
                     std::string_view single_quote) {
  std::string result;
  for (const char& c : text)
    result += c == '&'    ? "&amp;"
              : c == '<'  ? "&lt;"
              : c == '>'  ? "&gt;"
              : c == '"'  ? double_quote
              : c == '\'' ? single_quote
                          : std::string_view(&c, 1);
  return result;
}

/// As `urllib.parse.quote` and `quote_plus` write it.
std::string for_url(std::string_view text, std::string_view space, std::string_view slash) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == ' ' || c == '/')
      result += c == ' ' ? space : slash;
    else if (ascii::is_name_part(c) || c == '.' || c == '~')
      result += c;
    else
      result += {'%', digits[byte >> 4], digits[byte & 0xF]};
  }
  return result;
}

/// The value as common libraries escape it. For one of letters and digits these are all the same,
/// and so cost one search.
std::vector<std::string> escaped_spellings(std::string_view value) {
  const std::string json = with_unicode_escapes(quoted(value, '"'));
  return {quoted(value, '\''),
          quoted(value, '"'),
          json,
          quoted(json, '"'),
          quoted(json, '\''),
          for_html(value, "\"", "'"),
          for_html(value, "&quot;", "&#x27;"),
          for_html(value, "&#34;", "&#39;"),
          for_url(value, "%20", "/"),
          for_url(value, "%20", "%2F"),
          for_url(value, "+", "%2F")};
}

} // namespace

std::vector<std::string> spellings_of(const std::vector<std::string>& values) {
  std::vector<std::string> spellings;
  for (const std::string& raw : values) {
    VisibleText visible;
    TerminalFilter filter;
    filter.feed(raw, 0, visible);
    filter.finish(visible);
    const std::string_view value = trimmed(visible.text.view());
    if (value.size() < limits::shortest_secret)
      continue;
    add_pieces(value, spellings);
    for (const std::string& spelling : escaped_spellings(value))
      add_pieces(spelling, spellings);
    for (std::size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
      end = value.find('\n', start);
      if (const auto line = trimmed(value.substr(start, end - start)); line.size() >= shortest_line)
        add_pieces(line, spellings);
    }
  }
  std::ranges::sort(spellings);
  spellings.erase(std::unique(spellings.begin(), spellings.end()), spellings.end());
  return spellings;
}

} // namespace holdfast
