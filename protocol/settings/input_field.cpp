#include "protocol/settings/input_field.hpp"

#include "protocol/model/json_text.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/owner.hpp"
#include "protocol/settings/wording.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace holdfast {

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

Duration InputField::seconds() const {
  const auto* number = std::get_if<double>(&value_);
  if (number == nullptr || std::isnan(*number) || *number < 0) {
    refuse("a number of seconds, 0 or more");
  }
  return bounded(*number);
}

Duration InputField::positive_seconds(std::string_view alternative) const {
  const auto* number = std::get_if<double>(&value_);
  if (number == nullptr || std::isnan(*number) || *number <= 0) {
    refuse("a positive number of seconds" + std::string(alternative));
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
  const auto* other = std::get_if<Other>(&value_);
  return other == nullptr ? "a list" : other->description;
}

} // namespace holdfast
