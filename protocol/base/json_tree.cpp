#include "protocol/base/json_tree.hpp"

#include <cmath>

namespace holdfast {

Json json_object(std::size_t members) {
  Json json(Json::value_t::object);
  json.get_ref<Json::object_t&>().reserve(members);
  return json;
}

Json json_number(double number) {
  const bool whole = std::abs(number) < 0x1p53 && std::trunc(number) == number;
  return whole ? Json(static_cast<std::int64_t>(number)) : Json(number);
}

Json json_seconds(Duration time) {
  return json_number(to_seconds(time));
}

Json json_or_null(const std::optional<std::string>& text) {
  return text ? Json(*text) : Json();
}

std::string json_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace holdfast
