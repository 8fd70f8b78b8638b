#pragma once

#include "tools/holdfast/config/config.hpp"

#include <map>

namespace holdfast::cli {

namespace exit_code {
inline constexpr int success = 0;
inline constexpr int failure = 1;
inline constexpr int usage = 2;
inline constexpr int backend = 3;
inline constexpr int timeout = 124;

/// As a shell reports it: 130 for SIGINT.
constexpr int after_signal(int signal) {
  return 128 + signal;
}
} // namespace exit_code

/// An argument that one subcommand has beside the settings.
struct ArgumentSpec {
  /// `--session`; a name without dashes is positional.
  std::string_view name;
  /// Empty for a switch.
  std::string_view placeholder;
  std::string_view help;
  /// `-f`, or empty.
  std::string_view short_name;
};

/// What a subcommand was called with.
struct Invocation {
  Config config;
  /// By `ArgumentSpec::name`. A switch has an empty value.
  std::map<std::string_view, std::string> arguments;
  /// The words after `--`, as they were typed.
  std::vector<std::string> after_dashes;
  /// The words before it, without the subcommand's name.
  std::vector<std::string> words;

  [[nodiscard]] bool has(std::string_view name) const { return arguments.contains(name); }
  [[nodiscard]] std::optional<std::string> get(std::string_view name) const {
    return has(name) ? std::optional(arguments.at(name)) : std::nullopt;
  }
};

/// A front end. To add one, declare it in commands/commands.hpp and list it in main.cpp.
struct Subcommand {
  std::string_view name;
  std::string_view summary;
  /// What follows the name in the usage line.
  std::string_view usage;
  std::string_view examples;
  std::vector<ArgumentSpec> arguments;
  /// The settings that its help shows; empty means all. It accepts all, so scripts can share flags.
  std::vector<std::string_view> shown_settings;
  AllSettings defaults;
  bool takes_words_after_dashes = false;
  /// Returns the exit code. May throw `UsageError` and `StoreError`.
  int (*run)(const Invocation&) = nullptr;
};

} // namespace holdfast::cli
