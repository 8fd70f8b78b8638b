#pragma once

#include "protocol/schema/request.hpp"
#include "protocol/schema/setting_table.hpp"

#include <filesystem>

namespace holdfast::cli {

/// A `[[tool]]` entry: a tool that a command on the host answers.
struct CommandTool {
  Tool tool;
  std::vector<std::string> argv;
  std::optional<Duration> timeout;
};

/// An `[[mcp_server]]` entry: a program on the host whose tools become functions in cells.
struct ToolServerEntry {
  std::string name;
  std::vector<std::string> argv;
  /// Empty for `["*"]`.
  std::vector<std::string> tools;
  InputField::Table env;
  std::optional<Duration> timeout;
  Duration start_timeout = std::chrono::seconds{60};

  [[nodiscard]] bool offers_all() const { return tools.empty(); }
  /// What the name of each of its functions begins with.
  [[nodiscard]] std::string prefix() const { return name + '_'; }
};

struct Config {
  AllSettings settings;
  std::vector<CommandTool> tools;
  std::vector<ToolServerEntry> tool_servers;
};

/// A setting given on the command line, with one value each time its flag was.
struct SettingFlag {
  const SettingSpec* spec;
  std::vector<std::string> values;
};

/// `on_timeout` becomes `--on-timeout`.
std::string flag_name(std::string_view setting);
/// A flag's value: a number if all of `text` is one.
InputField::Value number_or_text(const std::string& text);

/// Lays the config file over `defaults` and the flags over that, then fills in what comes from the
/// environment. Without `file`, the user's own is read if it exists. Throws `UsageError`.
Config load_config(AllSettings defaults, const std::optional<std::string>& file,
                   const std::vector<SettingFlag>& flags);

} // namespace holdfast::cli
