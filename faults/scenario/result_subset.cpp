#include "faults/scenario/result_subset.hpp"

#include "faults/scenario/json_place.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

enum class Type { word, text, flag, count, seconds, list, kernel };

struct Key {
  std::string_view name;
  Type type;
  /// A result may lack it, which `null` asks for.
  bool optional = false;
};

constexpr auto result_keys = std::to_array<Key>({{"status", Type::word},
                                                 {"ran", Type::word},
                                                 {"cell_id", Type::text},
                                                 {"output", Type::text},
                                                 {"value", Type::text, true},
                                                 {"error", Type::text, true},
                                                 {"error_code", Type::word, true},
                                                 {"displays", Type::list, true},
                                                 {"background_output", Type::text, true},
                                                 {"tool_calls_made", Type::count},
                                                 {"duration_seconds", Type::seconds},
                                                 {"kernel", Type::kernel},
                                                 {"stdout_truncated", Type::flag},
                                                 {"stdout_bytes_total", Type::count},
                                                 {"stdout_bytes_captured", Type::count},
                                                 {"stdout_bytes_omitted", Type::count},
                                                 {"stdout_spill_path", Type::text, true}});
constexpr auto kernel_keys = std::to_array<Key>({{"mode", Type::word},
                                                 {"remote", Type::flag},
                                                 {"reused", Type::flag},
                                                 {"execution_count", Type::count},
                                                 {"state_reset", Type::flag},
                                                 {"state_lost", Type::flag},
                                                 {"ended", Type::flag},
                                                 {"cause", Type::word, true},
                                                 {"note", Type::text, true}});

template <class Enum> std::vector<std::string_view> names_up_to(Enum last) {
  std::vector<std::string_view> names;
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    names.push_back(name_of(static_cast<Enum>(value)));
  }
  return names;
}

void check_value(const JsonPlace& place, const Key& key) {
  const InputField field = place.field();
  if (key.type == Type::word) {
    std::ignore = place.one_of(result_words(key.name), key.name);
  } else if (key.type == Type::text) {
    std::ignore = field.text();
  } else if (key.type == Type::flag) {
    std::ignore = field.flag();
  } else if (key.type == Type::count) {
    std::ignore = field.count(0);
  } else if (key.type == Type::seconds) {
    std::ignore = field.seconds();
  } else if (key.type == Type::list && !place.value().is_array()) {
    field.refuse("a list");
  }
}

void check_object(const JsonPlace& object, std::span<const Key> keys) {
  std::vector<std::string_view> names;
  std::ranges::transform(keys, std::back_inserter(names), &Key::name);
  object.allow_keys(names);
  for (const Key& key : keys) {
    const auto member = object.find(key.name);
    if (member && !(key.optional && member->value().is_null())) {
      check_value(*member, key);
    }
  }
}

} // namespace

std::vector<std::string_view> result_words(std::string_view key) {
  if (key == "status") {
    return names_up_to(Status::running);
  }
  if (key == "ran") {
    return names_up_to(Ran::unknown);
  }
  if (key == "error_code") {
    return names_up_to(ErrorCode::no_cell);
  }
  if (key == "mode") {
    return names_up_to(KernelMode::per_call);
  }
  return key == "cause" ? names_up_to(Cause::unknown) : std::vector<std::string_view>{};
}

std::string read_subset(const JsonPlace& subset, Step::Kind kind) {
  if (kind == Step::Kind::close) {
    check_object(subset, std::array{Key{"closed", Type::count}});
  } else if (kind == Step::Kind::interrupt) {
    check_object(subset, std::array{Key{"interrupted", Type::flag}});
  } else {
    for (const Key& key : kernel_keys) {
      if (subset.find(key.name)) {
        subset.fail("'" + std::string(key.name) + "' belongs under 'kernel'");
      }
    }
    check_object(subset, result_keys);
    if (const auto kernel = subset.find("kernel")) {
      check_object(*kernel, kernel_keys);
    }
  }
  return subset.value().dump();
}

} // namespace holdfast::faults
