#include "faults/scenario/result_subset.hpp"

#include "faults/scenario/json_place.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/field_values.hpp"
#include "protocol/schema/result.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

struct Key {
  std::string_view name;
  /// Throws `UsageError` for a value that the key can't have.
  void (*check)(const JsonPlace& value, std::string_view name);
  /// A result may lack this key, and a `null` in the subset demands that it does.
  bool optional = false;
  /// For a key that holds one of a few words.
  std::span<const std::string_view> words;
};

void check_object(const JsonPlace& object, std::span<const Key> keys) {
  std::vector<std::string_view> names;
  std::ranges::transform(keys, std::back_inserter(names), &Key::name);
  object.allow_keys(names);
  for (const Key& key : keys) {
    const auto member = object.find(key.name);
    if (member && !(key.optional && member->value().is_null())) {
      key.check(*member, key.name);
    }
  }
}

const std::vector<Key>& kernel_keys();
const std::vector<Key>& restored_keys();

template <class Value>
void check_value(const JsonPlace& place, [[maybe_unused]] std::string_view name) {
  if constexpr (std::is_same_v<Value, KernelReport>) {
    check_object(place, kernel_keys());
  } else if constexpr (std::is_same_v<Value, Restored>) {
    check_object(place, restored_keys());
  } else if constexpr (std::is_same_v<Value, std::vector<LostName>>) {
    // A scenario gives only the names, since the model has no words for the reasons.
    for (const JsonPlace& lost : place.items(limits::lost_names)) {
      std::ignore = lost.field().text();
    }
  } else if constexpr (std::is_enum_v<Value>) {
    std::ignore = place.one_of(words_of(Value{}), name);
  } else if constexpr (std::is_same_v<Value, std::string>) {
    std::ignore = place.field().text();
  } else if constexpr (std::is_integral_v<Value> || std::is_same_v<Value, Duration>) {
    Value value{};
    read_value(place.field(), true, value);
  } else if (!place.value().is_array()) {
    place.field().refuse("a list");
  }
}

template <class Value> Key key_for(std::string_view name, Presence presence = Presence::always) {
  if constexpr (is_optional<Value>) {
    return key_for<typename Value::value_type>(name, presence);
  } else if constexpr (std::is_enum_v<Value>) {
    return {name, check_value<Value>, presence != Presence::always, words_of(Value{})};
  } else {
    return {name, check_value<Value>, presence != Presence::always};
  }
}

auto key_collector(std::vector<Key>& keys) {
  return [&keys]<class Value>(std::string_view name, Presence presence, const Value& /*value*/) {
    keys.push_back(key_for<Value>(name, presence));
  };
}

const std::vector<Key>& kernel_keys() {
  static const std::vector<Key> keys = [] {
    std::vector<Key> found;
    const KernelReport any;
    for_each_kernel_key(key_collector(found), any);
    return found;
  }();
  return keys;
}

const std::vector<Key>& restored_keys() {
  static const std::vector<Key> keys = [] {
    std::vector<Key> found;
    const Restored any;
    for_each_restored_key(key_collector(found), any);
    return found;
  }();
  return keys;
}

const std::vector<Key>& result_keys() {
  static const std::vector<Key> keys = [] {
    std::vector<Key> found;
    const Result any;
    for_each_result_key(key_collector(found), any);
    return found;
  }();
  return keys;
}

} // namespace

std::vector<std::string_view> result_words(std::string_view key) {
  for (const auto* keys : {&result_keys(), &kernel_keys()}) {
    if (const auto found = std::ranges::find(*keys, key, &Key::name); found != keys->end()) {
      return {found->words.begin(), found->words.end()};
    }
  }
  return {};
}

std::string read_subset(const JsonPlace& subset, const Step& step) {
  if (step.kind == Step::Kind::close) {
    check_object(subset, std::array{key_for<std::size_t>("closed")});
  } else if (step.copies_variables()) {
    check_object(subset,
                 std::array{key_for<std::string>("error_code", Presence::if_set),
                            key_for<std::size_t>("names"), key_for<std::vector<LostName>>("lost")});
  } else if (step.is_operation()) {
    check_object(subset, std::array{key_for<std::string>("error_code", Presence::if_set),
                                    key_for<bool>("state_lost"),
                                    key_for<std::string>("value", Presence::if_set)});
  } else if (step.kind == Step::Kind::interrupt) {
    check_object(subset, std::array{key_for<bool>("interrupted")});
  } else {
    for (const Key& key : kernel_keys()) {
      if (subset.find(key.name)) {
        subset.fail("'" + std::string(key.name) + "' belongs under 'kernel'");
      }
    }
    check_object(subset, result_keys());
  }
  return subset.value().dump();
}

} // namespace holdfast::faults
