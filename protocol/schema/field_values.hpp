#pragma once

#include "protocol/base/event.hpp"
#include "protocol/schema/input_field.hpp"

#include <type_traits>

// The type of a setting, a cell's option or a result's key decides how it is read and written.
namespace holdfast {

template <class Value> inline constexpr bool is_optional = false;
template <class Value> inline constexpr bool is_optional<std::optional<Value>> = true;

template <class Enum> std::string_view word_for(Enum choice) {
  return words_of(choice)[static_cast<std::size_t>(choice)];
}

/// Checks `field` and stores it. `zero_allowed` is for a time or a count. Throws `UsageError`.
template <class Value> void read_value(const InputField& field, bool zero_allowed, Value& value) {
  if constexpr (is_optional<Value>) {
    typename Value::value_type given{};
    read_value(field, zero_allowed, given);
    value = std::move(given);
  } else if constexpr (std::is_enum_v<Value>) {
    value = static_cast<Value>(field.choice(words_of(value)));
  } else if constexpr (std::is_same_v<Value, bool>) {
    value = field.flag();
  } else if constexpr (std::is_integral_v<Value>) {
    value = static_cast<Value>(field.count(zero_allowed ? 0 : 1));
  } else if constexpr (std::is_same_v<Value, Duration>) {
    value = zero_allowed ? field.seconds() : field.positive_seconds();
  } else {
    value = field.word();
  }
}

/// `value` in the form that `read_value` takes.
template <class Value> Fact fact_of(const Value& value) {
  if constexpr (is_optional<Value>) {
    return fact_of(value.value_or(typename Value::value_type{}));
  } else if constexpr (std::is_enum_v<Value>) {
    return std::string(word_for(value));
  } else if constexpr (std::is_same_v<Value, Duration>) {
    return to_seconds(value);
  } else if constexpr (std::is_integral_v<Value> && !std::is_same_v<Value, bool>) {
    return static_cast<std::int64_t>(value);
  } else {
    return value;
  }
}

} // namespace holdfast
