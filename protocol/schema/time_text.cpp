#include "protocol/schema/time_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <string>

namespace holdfast {
namespace {

struct Unit {
  /// Each with a space on both sides.
  std::string_view names;
  double seconds;
};

constexpr auto units = std::to_array<Unit>({{" ms msec millisecond milliseconds ", 0.001},
                                            {" s sec secs second seconds ", 1},
                                            {" m min mins minute minutes ", 60},
                                            {" h hr hrs hour hours ", 3600},
                                            {" d day days ", 86400},
                                            {" w week weeks ", 604800}});

constexpr std::string_view digits = "0123456789.";
constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Removes the leading run of `characters` from `text`, and returns it.
std::string_view take(std::string_view& text, std::string_view characters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(run.size());
  return run;
}

std::optional<double> take_number(std::string_view& text) {
  const std::string_view run = take(text, digits);
  double number = 0;
  const char* end = run.data() + run.size();
  const auto read = std::from_chars(run.data(), end, number);
  return read.ec == std::errc{} && read.ptr == end ? std::optional(number) : std::nullopt;
}

std::optional<double> take_unit(std::string_view& text) {
  const std::string_view name = take(text, letters);
  // Other programs read a capital M as months.
  if (name == "M") {
    return std::nullopt;
  }
  std::string word = " ";
  for (const char letter : name) {
    word += letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  word += ' ';
  const auto* unit = std::ranges::find_if(
      units, [&](const Unit& known) { return known.names.find(word) != std::string_view::npos; });
  return unit == units.end() ? std::nullopt : std::optional(unit->seconds);
}

/// Hours, minutes and seconds with colons between them.
std::optional<double> parse_clock(std::string_view text) {
  std::optional<double> total = take_number(text);
  for (int part = 0; part < 2; ++part) {
    const auto number = take(text, ":") == ":" ? take_number(text) : std::nullopt;
    if (!total || !number || *number >= 60) {
      return std::nullopt;
    }
    total = *total * 60 + *number;
  }
  return text.empty() ? total : std::nullopt;
}

/// Numbers with their units, from the largest unit to the smallest.
std::optional<double> parse_terms(std::string_view text) {
  double total = 0;
  double previous_unit = std::numeric_limits<double>::infinity();
  do {
    const auto number = take_number(text);
    take(text, " ");
    const auto unit = take_unit(text);
    take(text, " ");
    if (!number || !unit || *unit >= previous_unit) {
      return std::nullopt;
    }
    total += *number * *unit;
    previous_unit = *unit;
  } while (!text.empty());
  return total;
}

} // namespace

std::optional<double> parse_seconds(std::string_view text) {
  if (text.find_first_not_of(digits) == std::string_view::npos) {
    return take_number(text);
  }
  return text.find(':') == std::string_view::npos ? parse_terms(text) : parse_clock(text);
}

} // namespace holdfast
