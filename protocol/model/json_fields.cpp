#include "protocol/model/json_fields.hpp"

#include "protocol/model/json_text.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/settings/wording.hpp"

#include <charconv>

namespace holdfast {

std::optional<JsonView> JsonFields::find(std::string_view key, JsonView::Kind kind) const {
  for (const auto& [name, value] : members_) {
    if (name == key && value.kind() == kind) {
      return value;
    }
    if (name == key && value.kind() != JsonView::Kind::null) {
      throw JsonError("'" + std::string(key) + "' is not " + std::string(describe_kind(kind)));
    }
  }
  return std::nullopt;
}

JsonView JsonFields::at(std::string_view key, JsonView::Kind kind) const {
  if (const auto value = find(key, kind)) {
    return *value;
  }
  throw JsonError("'" + std::string(key) + "' is missing");
}

std::string JsonFields::text(std::string_view key) const {
  return text_of(at(key, JsonView::Kind::string));
}

std::optional<std::string> JsonFields::optional_text(std::string_view key) const {
  const auto value = find(key, JsonView::Kind::string);
  return value ? std::optional(text_of(*value)) : std::nullopt;
}

std::string JsonFields::text_of(JsonView value) {
  if (value.kind() != JsonView::Kind::string) {
    throw JsonError("expected a string");
  }
  std::string text = value.string();
  // Only an escape can stand for something that is not UTF-8.
  const bool escaped = text.size() + 2 != value.raw().size();
  return escaped && !is_utf8(text) ? replace_invalid_utf8(text) : text;
}

std::uint64_t JsonFields::count(std::string_view key) const {
  const std::string_view digits = at(key, JsonView::Kind::number).raw();
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), count);
  if (error != std::errc{} || end != digits.end() || count > std::uint64_t{1} << 53U) {
    throw JsonError("'" + std::string(key) + "' is not a count");
  }
  return count;
}

std::optional<Duration> JsonFields::seconds(std::string_view key) const {
  const auto value = find(key, JsonView::Kind::number);
  if (!value) {
    return std::nullopt;
  }
  const double seconds = value->number();
  return from_seconds(seconds > 0 ? std::min(seconds, to_seconds(limits::longest_time)) : 0);
}

std::optional<JsonFields> JsonFields::object(std::string_view key) const {
  const auto value = find(key, JsonView::Kind::object);
  return value ? std::optional(JsonFields(value->raw())) : std::nullopt;
}

std::vector<JsonView> JsonFields::list(std::string_view key) const {
  const auto value = find(key, JsonView::Kind::array);
  return value ? value->items() : std::vector<JsonView>{};
}

} // namespace holdfast
