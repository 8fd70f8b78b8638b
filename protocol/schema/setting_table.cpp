#include "protocol/schema/setting_table.hpp"

#include "protocol/schema/field_values.hpp"
#include "protocol/schema/owner.hpp"
#include "protocol/schema/wording.hpp"

#include <algorithm>
#include <array>
#include <tuple>

namespace holdfast {
namespace {

using namespace std::string_view_literals;

constexpr std::array log_levels{"trace"sv, "debug"sv, "info"sv, "warn"sv, "error"sv, "off"sv};

constexpr std::string_view python_keywords =
    " False None True and as assert async await break class continue def del elif else except"
    " finally for from global if import in is lambda nonlocal not or pass raise return try while"
    " with yield ";

bool is_module_name(const std::string& name) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  const auto fits = [&](char letter) {
    return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z');
  };
  return std::ranges::all_of(name, fits) && !is_digit(name.front()) && !name.starts_with("__") &&
         python_keywords.find(" " + name + " ") == std::string_view::npos;
}

using PassedVariables = decltype(Settings::pass_env);

template <class Value>
constexpr bool is_list_setting =
    std::is_same_v<Value, PassedVariables> || std::is_same_v<Value, InputField::Table> ||
    std::is_same_v<Value, std::vector<std::string>>;

template <class Value> constexpr SettingType setting_type() {
  if constexpr (is_optional<Value>) {
    return setting_type<typename Value::value_type>();
  } else if constexpr (std::is_same_v<Value, bool>) {
    return SettingType::boolean;
  } else if constexpr (std::is_integral_v<Value> || std::is_same_v<Value, Duration> ||
                       std::is_same_v<Value, Bytes>) {
    return SettingType::number;
  } else {
    return is_list_setting<Value> ? SettingType::list : SettingType::text;
  }
}

template <class Value> void read_setting(const InputField& field, bool zero_allowed, Value& value) {
  read_value(field, zero_allowed, value);
}

void read_setting(const InputField& field, bool /*zero_allowed*/, BackendAddress& backend) {
  backend = parse_backend(field.word());
}

void read_setting(const InputField& field, bool /*zero_allowed*/, Bytes& size) {
  size.count = field.bytes();
}

void read_setting(const InputField& field, bool zero_allowed, std::optional<Duration>& time) {
  time = zero_allowed || field.is("never") ? field.seconds_or_never()
                                           : field.positive_seconds(", or 'never'");
}

void read_setting(const InputField& field, bool /*zero_allowed*/, PassedVariables& variables) {
  variables.clear();
  for (const std::string& name : field.words()) {
    if (name.find('=') != std::string::npos) {
      // What follows the sign is likely a secret, so it is not quoted.
      field.fail("takes the name of a variable, without '=' and a value");
    }
    variables[name] = std::nullopt;
  }
}

void read_setting(const InputField& field, bool /*zero_allowed*/, std::vector<std::string>& words) {
  words = field.words();
}

// Flags add to the config file's variables, as one would expect of an environment.
void read_setting(const InputField& field, bool /*zero_allowed*/, InputField::Table& variables) {
  for (const auto& [name, value] : field.variables()) {
    variables[name] = value;
  }
}

template <class Value> Fact setting_fact(const Value& value) {
  if constexpr (is_list_setting<Value>) {
    return std::string();
  } else if constexpr (std::is_same_v<Value, BackendAddress>) {
    return value.uri;
  } else if constexpr (std::is_same_v<Value, Bytes>) {
    return fact_of(value.count);
  } else if constexpr (std::is_same_v<Value, std::optional<Duration>>) {
    return value ? fact_of(*value) : std::string("never");
  } else {
    return fact_of(value);
  }
}

std::string shown_setting(const Fact& fact) {
  if (const auto* seconds = std::get_if<double>(&fact)) {
    return describe(from_seconds(*seconds));
  }
  if (const auto* count = std::get_if<std::int64_t>(&fact)) {
    return std::to_string(*count);
  }
  if (const auto* flag = std::get_if<bool>(&fact)) {
    return *flag ? "true" : "false";
  }
  return std::get<std::string>(fact);
}

} // namespace

void check_module_name(const InputField& field) {
  if (!is_module_name(field.word())) {
    field.refuse("a Python identifier that cells can import, such as 'my_tools'");
  }
}

void check_log_level(const InputField& field) {
  std::ignore = field.choice(log_levels);
}

void check_via(const InputField& field) {
  if (!field.word().starts_with("ssh://")) {
    field.refuse("an ssh address, such as 'ssh://login'");
  }
  parse_backend(field.word());
}

void SettingSpec::apply(AllSettings& settings, const InputField& field) const {
  if (check != nullptr) {
    check(field);
  }
  const auto read = [&](const SettingRow& row, auto& value) {
    if (row.name == name) {
      read_setting(field, zero_allowed, value);
    }
  };
  for_each_setting(read, settings);
  settings.idle_timeout_given |= name == "idle_timeout";
}

std::string SettingSpec::show(const AllSettings& settings) const {
  std::string text;
  const auto take = [&](const SettingRow& row, const auto& value) {
    if (row.name == name) {
      text = shown_setting(setting_fact(value));
    }
  };
  for_each_setting(take, settings);
  return text;
}

std::span<const SettingSpec> setting_table() {
  static const std::vector<SettingSpec> table = [] {
    std::vector<SettingSpec> specs;
    const AllSettings any;
    const auto add = [&]<class Value>(const SettingRow& row, const Value& /*value*/) {
      specs.push_back({row, setting_type<Value>()});
    };
    for_each_setting(add, any);
    return specs;
  }();
  return table;
}

std::vector<std::string_view> setting_names(Kept kept) {
  std::vector<std::string_view> names;
  for (const SettingSpec& spec : setting_table()) {
    if (spec.kept >= kept) {
      names.push_back(spec.name);
    }
  }
  return names;
}

Facts setting_values(const Settings& settings, Kept kept) {
  Facts facts;
  const AllSettings all{settings};
  const auto add = [&](const SettingRow& row, const auto& value) {
    if (row.kept >= kept) {
      facts.emplace_back(row.name, setting_fact(value));
    }
  };
  for_each_setting(add, all);
  return facts;
}

const SettingSpec& setting_named(std::string_view name) {
  const auto table = setting_table();
  const auto found = std::ranges::find(table, name, &SettingSpec::name);
  if (found == table.end()) {
    throw UsageError("unknown setting " + in_quotes(name) + did_you_mean(name, setting_names()));
  }
  return *found;
}

} // namespace holdfast
