#pragma once

#include "protocol/base/event.hpp"
#include "protocol/schema/input_field.hpp"
#include "protocol/schema/settings.hpp"

// The list in settings.hpp, by name: for flags, help, the config file, scenarios and traces.
namespace holdfast {

/// What the command line has to know in order to read a flag's text.
enum class SettingType {
  text,
  /// The text is read as a number if it is one.
  number,
  /// `true` or `false`.
  boolean,
  /// The flag may be repeated.
  list,
};

struct SettingSpec : SettingRow {
  SettingType type = SettingType::text;

  /// Checks the value and stores it. Throws `UsageError`.
  void apply(AllSettings& settings, const InputField& field) const;
  /// The value as help shows it, or nothing if it is unset or a list.
  [[nodiscard]] std::string show(const AllSettings& settings) const;
};

std::span<const SettingSpec> setting_table();
/// Those that are kept at least as widely as `kept`.
std::vector<std::string_view> setting_names(Kept kept = Kept::nowhere);
/// Their values, in the form that `apply` takes.
Facts setting_values(const Settings& settings, Kept kept);

/// Throws `UsageError`, with a suggestion, for a name that is not in the table.
const SettingSpec& setting_named(std::string_view name);

} // namespace holdfast
