#include "tests/fuzz/json_checks.hpp"

#include "protocol/base/json_fields.hpp"
#include "protocol/base/json_text.hpp"
#include "protocol/base/json_view.hpp"
#include "protocol/base/limits.hpp"
#include "tests/fuzz/target.hpp"

#include <nlohmann/json.hpp>

#include <cmath>

namespace holdfast::fuzz {
namespace {

using Json = nlohmann::json;
using Kind = JsonView::Kind;

template <class Parse> auto attempt(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const JsonError& error) {
    require(is_utf8(error.what()), "a complaint is UTF-8");
    return std::nullopt;
  }
}

/// A huge number, which we pass on and the library refuses.
bool is_beyond_the_library(JsonView view) {
  switch (view.kind()) {
  case Kind::number:
    return std::isnan(view.number());
  case Kind::array:
    return std::ranges::any_of(view.items(), is_beyond_the_library);
  case Kind::object:
    return std::ranges::any_of(view.members(), is_beyond_the_library, &JsonView::Member::second);
  default:
    return false;
  }
}

bool is_same(JsonView view, const Json& json);

bool has_same_members(JsonView view, const Json& json) {
  std::map<std::string, JsonView> members;
  for (const auto& [key, value] : view.members())
    members.insert_or_assign(key, value);
  return members.size() == json.size() && std::ranges::all_of(members, [&](const auto& member) {
           return json.contains(member.first) && is_same(member.second, json[member.first]);
         });
}

bool is_same(JsonView view, const Json& json) {
  switch (view.kind()) {
  case Kind::null:
    return json.is_null();
  case Kind::boolean:
    return json == view.boolean();
  case Kind::number:
    // The library takes a number that is too small for a `double` as zero.
    return json.is_number() &&
           json.get<double>() == (std::isnan(view.number()) ? 0 : view.number());
  case Kind::string:
    return json == view.string() && Json::parse(json_string(view.string())) == json;
  case Kind::array: {
    const std::vector<JsonView> items = view.items();
    return json.is_array() &&
           std::equal(items.begin(), items.end(), json.begin(), json.end(), is_same);
  }
  default:
    return json.is_object() && has_same_members(view, json);
  }
}

void check_object_readers(std::string_view text, const std::optional<JsonView>& view) {
  const auto salvaged = JsonView::salvage(text);
  for (const auto& [key, value] : salvaged)
    require(attempt([raw = value.raw()] { return JsonView::parse(raw); }).has_value(),
            "what is salvaged is JSON");
  if (view && view->kind() == Kind::object) {
    const auto raw = [](const auto& member) { return member.second.raw(); };
    require(std::ranges::equal(view->members(), salvaged, {}, raw, raw),
            "both readers find the same members");
  }
}

} // namespace

void check_json(std::string_view text) {
  const auto view = attempt([&] { return JsonView::parse(text); });
  check_object_readers(text, view);
  if (nests_deeper_than(text, limits::json_depth))
    return require(!view, "deep nesting is refused");
  // The library skips a byte order mark, and takes a NUL for the end.
  if (text.starts_with("\xEF\xBB\xBF") || text.find('\0') != std::string_view::npos)
    return require(!view, "a byte order mark or a NUL is refused");
  const auto json = attempt([&] { return parse_json(text); });
  if (!json)
    return require(!view || is_beyond_the_library(*view), "what is not JSON is refused");
  require(view.has_value(), "JSON is accepted");
  require(is_same(*view, *json), "values are read as the library reads them");
}

bool is_json(std::string_view text) {
  return Json::accept(text);
}

} // namespace holdfast::fuzz
