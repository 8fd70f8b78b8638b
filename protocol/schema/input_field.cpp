#include "protocol/schema/input_field.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/owner.hpp"
#include "protocol/schema/time_text.hpp"
#include "protocol/schema/wording.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <tuple>

namespace holdfast {
namespace {

std::string with_examples(std::string_view number, std::string_view alternative = {}) {
  return std::string(number) + ", or a time such as '90s', '5m' or '8h'" + std::string(alternative);
}

} // namespace

bool InputField::is(std::string_view word) const {
  const auto* text = std::get_if<std::string>(&value_);
  return text != nullptr && *text == word;
}

bool InputField::flag() const {
  if (!std::holds_alternative<bool>(value_)) {
    refuse("true or false");
  }
  return std::get<bool>(value_);
}

const std::string& InputField::text() const {
  const auto* text = std::get_if<std::string>(&value_);
  if (text == nullptr) {
    refuse("a string");
  }
  if (!is_utf8(*text)) {
    fail("is not valid UTF-8: it holds a stray byte or a lone surrogate");
  }
  return *text;
}

const std::string& InputField::word() const {
  const std::string& word = text();
  if (word.empty()) {
    fail("must not be empty");
  }
  if (word.size() > limits::word_bytes) {
    fail("is longer than " + std::to_string(limits::word_bytes) + " bytes");
  }
  if (word.find('\0') != std::string::npos) {
    fail("must not hold a NUL character");
  }
  return word;
}

std::vector<std::string> InputField::words() const {
  if (std::holds_alternative<std::string>(value_)) {
    return {word()};
  }
  const auto* list = std::get_if<std::vector<std::string>>(&value_);
  if (list == nullptr) {
    refuse("a list of strings");
  }
  std::vector<std::string> words;
  for (const std::string& item : *list) {
    words.push_back(InputField(name_, item).word());
  }
  return words;
}

InputField::Table InputField::variables() const {
  Table variables;
  if (const auto* table = std::get_if<Table>(&value_)) {
    variables = *table;
  } else if (std::holds_alternative<std::string>(value_) ||
             std::holds_alternative<std::vector<std::string>>(value_)) {
    for (const std::string& word : words()) {
      const std::size_t sign = word.find('=');
      if (sign == std::string::npos) {
        fail("takes NAME=VALUE, and " + in_quotes(word) + " has no '='");
      }
      variables[word.substr(0, sign)] = word.substr(sign + 1);
    }
  } else {
    refuse("a table of strings, or a list of NAME=VALUE");
  }
  for (const auto& [name, value] : variables) {
    if (name.empty() || name.find_first_of("= ") != std::string::npos) {
      fail("has " + in_quotes(name) +
           " for a name, which must not be empty or hold '=' or a space");
    }
    std::ignore = InputField(name_, (name + '=').append(value)).word();
  }
  return variables;
}

std::size_t InputField::choice(std::span<const std::string_view> names) const {
  std::string wanted;
  for (std::size_t at = 0; at < names.size(); ++at) {
    if (is(names[at])) {
      return at;
    }
    if (at > 0) {
      wanted += at + 1 == names.size() ? " or " : ", ";
    }
    wanted += in_quotes(names[at]);
  }
  const auto* text = std::get_if<std::string>(&value_);
  refuse(wanted, text == nullptr ? "" : did_you_mean(*text, names));
}

std::size_t InputField::count(std::size_t least) const {
  const auto* number = std::get_if<double>(&value_);
  if (number == nullptr || *number != std::floor(*number) || *number < static_cast<double>(least) ||
      *number > static_cast<double>(limits::largest_count)) {
    refuse("a whole number from " + std::to_string(least) + " to " +
           std::to_string(limits::largest_count));
  }
  return static_cast<std::size_t>(*number);
}

std::uint64_t InputField::bytes() const {
  static const std::map<std::string_view, double> units{
      {"", 1},      {"B", 1},        {"kB", 1e3},     {"KB", 1e3},     {"MB", 1e6},    {"GB", 1e9},
      {"TB", 1e12}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
  double size = 0;
  if (const auto* number = std::get_if<double>(&value_)) {
    size = *number == std::floor(*number) ? *number : 0;
  } else if (const auto* text = std::get_if<std::string>(&value_)) {
    std::string_view rest(std::from_chars(text->data(), text->data() + text->size(), size).ptr);
    rest.remove_prefix(rest.starts_with(' ') ? 1 : 0);
    const auto unit = units.find(rest);
    size *= unit != units.end() ? unit->second : 0;
  }
  if (!(size >= 1 && size <= 0x1p53)) {
    refuse("a number of bytes, or a size such as '500MB' or '2GiB'");
  }
  return static_cast<std::uint64_t>(size);
}

std::optional<double> InputField::time_value() const {
  if (const auto* text = std::get_if<std::string>(&value_)) {
    return parse_seconds(*text);
  }
  const auto* number = std::get_if<double>(&value_);
  return number != nullptr && *number >= 0 ? std::optional(*number) : std::nullopt;
}

Duration InputField::seconds() const {
  const auto number = time_value();
  if (!number) {
    refuse(with_examples("a number of seconds, 0 or more"));
  }
  return bounded(*number);
}

std::optional<Duration> InputField::seconds_or_never() const {
  if (is("never")) {
    return std::nullopt;
  }
  if (!time_value()) {
    refuse(with_examples("a number of seconds, 0 or more", ", or 'never'"));
  }
  return seconds();
}

Duration InputField::positive_seconds(std::string_view alternative) const {
  const auto number = time_value();
  if (!number || *number == 0) {
    refuse(with_examples("a positive number of seconds", alternative));
  }
  return std::max(bounded(*number), Duration{1});
}

Duration InputField::bounded(double seconds) const {
  constexpr std::chrono::seconds longest = limits::longest_time;
  if (seconds > to_seconds(longest)) {
    refuse("at most " + std::to_string(longest.count()) + " seconds");
  }
  return from_seconds(seconds);
}

void InputField::refuse(std::string_view wanted, std::string_view advice) const {
  fail("must be " + std::string(wanted) + ", not " + describe_value() + std::string(advice));
}

void InputField::fail(std::string_view problem) const {
  throw UsageError(in_quotes(name_) + " " + std::string(problem));
}

std::string InputField::describe_value() const {
  if (const auto* flag = std::get_if<bool>(&value_)) {
    return *flag ? "true" : "false";
  }
  if (const auto* number = std::get_if<double>(&value_)) {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), *number).ptr};
  }
  if (const auto* text = std::get_if<std::string>(&value_)) {
    return "the text " + in_quotes(*text);
  }
  if (std::holds_alternative<Table>(value_)) {
    return "a table";
  }
  const auto* other = std::get_if<Other>(&value_);
  return other == nullptr ? "a list" : other->description;
}

} // namespace holdfast
