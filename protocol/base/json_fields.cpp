#include "protocol/base/json_fields.hpp"

#include "protocol/base/limits.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>

namespace holdfast {
namespace {

// Not `ordered_json`, whose time to parse an object grows with the square of its size.
using Parsed = nlohmann::json;

/// A tree takes up to thirty times the memory of its text, and the far side is not trusted. No
/// record or document comes near this many values.
constexpr std::size_t most_values = 20'000;

/// Which half of a surrogate pair the escape that `text` begins with is: 0xD800, 0xDC00 or neither.
unsigned surrogate_half(std::string_view text) {
  unsigned unit = 0;
  const bool is_escape =
      text.size() >= 6 && text.starts_with("\\u") &&
      std::from_chars(text.data() + 2, text.data() + 6, unit, 16).ptr == text.data() + 6;
  return is_escape ? unit & 0xFC00U : 0;
}

std::string without_lone_surrogates(std::string_view text) {
  std::string mended(text);
  for (auto at = text.find('\\'); at != std::string_view::npos; at = text.find('\\', at + 2)) {
    const unsigned half = surrogate_half(text.substr(at));
    if (half == 0xD800 && surrogate_half(text.substr(at + 6)) == 0xDC00) {
      at += 6;
    } else if (half == 0xD800 || half == 0xDC00) {
      mended.replace(at, 6, "\\ufffd");
    }
  }
  return mended;
}

const Parsed& checked_value(const Parsed* value, bool (Parsed::*fits)() const noexcept,
                            std::string_view key, const char* kind) {
  if (value == nullptr || !(value->*fits)()) {
    throw JsonError("'" + std::string(key) + "' is " +
                    (value == nullptr ? "missing" : std::string("not ") + kind));
  }
  return *value;
}

} // namespace

Parsed parse_json(std::string_view text) {
  std::size_t values = 0;
  const auto count = [&values](int /*depth*/, Parsed::parse_event_t /*event*/, Parsed& /*value*/) {
    return ++values <= most_values ? true : throw JsonError("the text holds too many values");
  };
  // Counting slows the parser, and a short text has no room for too many values.
  const auto guard = text.size() > most_values ? Parsed::parser_callback_t(count) : nullptr;
  Parsed json = Parsed::parse(text, guard, false);
  if (json.is_discarded()) {
    values = 0;
    json = Parsed::parse(std::string_view(without_lone_surrogates(text)), guard, false);
  }
  // The library takes a NUL for the end of the text.
  if (json.is_discarded() || text.find('\0') != std::string_view::npos) {
    throw JsonError("the JSON is cut short or damaged");
  }
  return json;
}

JsonFields::JsonFields(std::string_view text)
    : object_(std::make_shared<Parsed>(parse_json(text))) {
  if (!object_->is_object()) {
    throw JsonError("expected a JSON object");
  }
}

const Parsed* JsonFields::find(std::string_view key) const {
  const auto found = object_->find(key);
  return found == object_->end() || found->is_null() ? nullptr : &*found;
}

std::string JsonFields::text(std::string_view key) const {
  return checked_value(find(key), &Parsed::is_string, key, "a string")
      .get_ref<const std::string&>();
}

std::optional<std::string> JsonFields::optional_text(std::string_view key) const {
  return has(key) ? std::optional(text(key)) : std::nullopt;
}

bool JsonFields::flag(std::string_view key) const {
  return checked_value(find(key), &Parsed::is_boolean, key, "a boolean").get<bool>();
}

std::uint64_t JsonFields::count(std::string_view key) const {
  const auto count =
      checked_value(find(key), &Parsed::is_number_unsigned, key, "a count").get<std::uint64_t>();
  if (count > std::uint64_t{1} << 53U) {
    throw JsonError("'" + std::string(key) + "' is not a count");
  }
  return count;
}

std::optional<Duration> JsonFields::seconds(std::string_view key) const {
  const Parsed* value = find(key);
  if (value == nullptr) {
    return std::nullopt;
  }
  const auto seconds = checked_value(value, &Parsed::is_number, key, "a number").get<double>();
  return from_seconds(std::clamp(seconds, 0.0, to_seconds(limits::longest_time)));
}

std::optional<JsonFields> JsonFields::object(std::string_view key) const {
  const Parsed* value = find(key);
  if (value == nullptr) {
    return std::nullopt;
  }
  return JsonFields(*this, checked_value(value, &Parsed::is_object, key, "an object"));
}

std::vector<JsonFields> JsonFields::objects(std::string_view key) const {
  std::vector<JsonFields> found;
  if (const Parsed* list = find(key)) {
    for (const Parsed& item : checked_value(list, &Parsed::is_array, key, "an array")) {
      found.push_back({*this, checked_value(&item, &Parsed::is_object, key, "a list of objects")});
    }
  }
  return found;
}

std::vector<std::string> JsonFields::texts(std::string_view key) const {
  std::vector<std::string> found;
  if (const Parsed* list = find(key)) {
    for (const Parsed& item : checked_value(list, &Parsed::is_array, key, "an array")) {
      found.push_back(
          checked_value(&item, &Parsed::is_string, key, "a list of strings").get<std::string>());
    }
  }
  return found;
}

} // namespace holdfast
