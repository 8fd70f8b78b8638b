#pragma once

#include "protocol/model/settings.hpp"
#include "protocol/settings/input_field.hpp"

namespace holdfast {

/// Every setting: the actors' own, and those that only the real world needs.
struct AllSettings : Settings {
  std::optional<std::string> ssh_config;
  std::optional<std::string> state_dir;
  std::string log_level = "warn";
  std::optional<std::string> trace;
};

/// What a front end has to know in order to read a value.
enum class SettingType {
  text,
  /// A flag's text is read as a number if it is one.
  number,
  /// On the host, so the front end resolves `~` and a relative path first.
  host_path,
  /// The flag may be repeated.
  list,
};

/// One row of the table behind the flags, their help, the config file and scenario files.
struct SettingSpec {
  /// With underscores; the flag has dashes.
  std::string_view name;
  SettingType type;
  std::string_view placeholder;
  std::string_view help;
  /// Checks the value and stores it. Throws `UsageError`.
  void (*apply)(AllSettings&, const InputField&);
  /// The value as help shows it, or null where `help` describes the default.
  std::string (*show)(const AllSettings&) = nullptr;
};

std::span<const SettingSpec> setting_table();
std::vector<std::string_view> setting_names();

/// Throws `UsageError`, with a suggestion, for a name that is not in the table.
const SettingSpec& setting_named(std::string_view name);

OnTimeout read_on_timeout(const InputField& field);
OnUnreachable read_on_unreachable(const InputField& field);

} // namespace holdfast
