#pragma once

#include <algorithm>
#include <string>
#include <string_view>

/// Character classes and word lists that, unlike `<cctype>`, don't depend on the locale.
namespace holdfast::ascii {

constexpr bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}
constexpr bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}
constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
constexpr bool is_letter(char c) {
  return is_lower(c) || is_upper(c);
}
constexpr bool is_alphanumeric(char c) {
  return is_letter(c) || is_digit(c);
}
constexpr bool is_name_part(char c) {
  return is_alphanumeric(c) || c == '_' || c == '-';
}
constexpr bool is_blank(char c) {
  return c == ' ' || c == '\t';
}
constexpr bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}
constexpr bool is_non_ascii(char c) {
  return static_cast<unsigned char>(c) >= 0x80;
}
constexpr bool is_among(char c, std::string_view characters) {
  return characters.find(c) != std::string_view::npos;
}
constexpr char lower(char c) {
  return is_upper(c) ? static_cast<char>(c + 32) : c;
}

inline std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result)
    c = lower(c);
  return result;
}

constexpr bool has(std::string_view text, bool (*kind)(char)) {
  return std::ranges::any_of(text, kind);
}
constexpr bool only(std::string_view text, bool (*kind)(char)) {
  return std::ranges::all_of(text, kind);
}
constexpr bool has_any_of(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}
constexpr bool only_of(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}
constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The longest beginning of `text` that is all of one kind.
constexpr std::string_view leading(std::string_view text, bool (*kind)(char)) {
  return {text.begin(), std::ranges::find_if_not(text, kind)};
}
constexpr std::string_view trailing(std::string_view text, bool (*kind)(char)) {
  return {std::find_if_not(text.rbegin(), text.rend(), kind).base(), text.end()};
}

/// Whether `word` is in `list`, whose words are separated by spaces.
constexpr bool is_listed(std::string_view word, std::string_view list) {
  for (std::size_t at = 0; !word.empty() && (at = list.find(word, at)) != std::string_view::npos;
       ++at)
    if (const std::size_t end = at + word.size();
        (at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' '))
      return true;
  return false;
}

} // namespace holdfast::ascii
