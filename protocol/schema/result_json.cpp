#include "protocol/base/json_tree.hpp"
#include "protocol/schema/answer_json.hpp"
#include "protocol/schema/field_values.hpp"
#include "protocol/schema/result.hpp"

namespace holdfast {
namespace {

template <class Value> Json key_json(const Value& value);
template <class Value> void read_key(const Json& json, Value& value);

auto key_writer(Json& object, bool failed) {
  return [&object, failed]<class Value>(const char* key, Presence presence, const Value& value) {
    bool present = presence != Presence::on_error || failed;
    if constexpr (!std::is_same_v<Value, KernelReport>) {
      present = present && (presence != Presence::if_set || value != Value{});
    }
    if (present) {
      object[key] = key_json(value);
    }
  };
}

auto key_reader(const Json& object) {
  return [&object](const char* key, Presence presence, auto& value) {
    if (presence == Presence::always || object.contains(key)) {
      read_key(object.at(key), value);
    }
  };
}

template <class Value> Json key_json(const Value& value) {
  if constexpr (is_optional<Value>) {
    return value ? key_json(*value) : Json();
  } else if constexpr (std::is_enum_v<Value>) {
    return word_for(value);
  } else if constexpr (std::is_same_v<Value, Duration>) {
    return json_seconds(std::chrono::round<std::chrono::microseconds>(value));
  } else if constexpr (std::is_same_v<Value, KernelReport>) {
    Json object = json_object();
    for_each_kernel_key(key_writer(object, false), value);
    return object;
  } else if constexpr (std::is_same_v<Value, Restored> ||
                       std::is_same_v<Value, std::vector<LostName>>) {
    return json_of(value);
  } else {
    return value;
  }
}

template <class Value> void read_key(const Json& json, Value& value) {
  if constexpr (is_optional<Value>) {
    if (!json.is_null()) {
      read_key(json, value.emplace());
    }
  } else if constexpr (std::is_enum_v<Value>) {
    read_value(InputField("a word of the result", json.get<std::string>()), false, value);
  } else if constexpr (std::is_same_v<Value, Duration>) {
    value = from_seconds(json.get<double>());
  } else if constexpr (std::is_same_v<Value, KernelReport>) {
    for_each_kernel_key(key_reader(json), value);
  } else if constexpr (std::is_same_v<Value, Restored>) {
    for_each_restored_key(key_reader(json), value);
  } else if constexpr (std::is_same_v<Value, std::vector<LostName>>) {
    for (const Json& entry : json) {
      value.push_back({entry.at("name").get<std::string>(), entry.at("reason").get<std::string>()});
    }
  } else {
    json.get_to(value);
  }
}

} // namespace

Json json_of(const std::vector<LostName>& lost) {
  Json list = Json::array();
  for (const auto& [name, reason] : lost) {
    list.push_back({{"name", name}, {"reason", reason}});
  }
  return list;
}

Json json_of(const Restored& restored) {
  Json object = json_object();
  for_each_restored_key(key_writer(object, false), restored);
  return object;
}

Json json_of(const Result& result) {
  // Room for every key, and for those that front ends add.
  Json object = json_object(24);
  for_each_result_key(key_writer(object, result.error_code.has_value()), result);
  return object;
}

std::string to_json(const Result& result) {
  return json_text(json_of(result));
}

Result result_from(const Json& json) {
  Result result;
  for_each_result_key(key_reader(json), result);
  return result;
}

} // namespace holdfast
