#include "tools/holdfast/cli/help.hpp"

#include <algorithm>

namespace holdfast::cli {
namespace {

constexpr std::size_t page_width = 100;
constexpr std::size_t command_column = 13;
constexpr std::size_t flag_column = 34;

/// `term`, then `text` wrapped into the space right of `column`.
std::string row(std::string_view term, std::string_view text, std::size_t column) {
  std::string rows;
  std::string line = "  " + std::string(term) + " ";
  while (!text.empty()) {
    line.resize(std::max(line.size(), column), ' ');
    const std::size_t room = page_width - column;
    const std::size_t end = text.size() <= room ? text.size() : text.rfind(' ', room);
    rows += line + std::string(text.substr(0, end)) + '\n';
    text.remove_prefix(end < text.size() ? end + 1 : text.size());
    line.clear();
  }
  return rows;
}

std::string argument_row(const ArgumentSpec& spec) {
  std::string term;
  if (spec.name.starts_with('-')) {
    term = spec.short_name.empty() ? "" : std::string(spec.short_name) + ", ";
    term += std::string(spec.name) + " ";
  }
  return row(term + std::string(spec.placeholder), spec.help, flag_column);
}

std::string setting_row(const SettingSpec& spec, const AllSettings& defaults) {
  std::string text(spec.help);
  if (const std::string value = spec.show(defaults); !value.empty()) {
    text += " (default: " + value + ")";
  }
  return row(flag_name(spec.name) + " " + std::string(spec.placeholder), text, flag_column);
}

} // namespace

std::string program_help(std::span<const Subcommand> commands) {
  std::string help = "Holdfast keeps a Python kernel alive on any machine where you can run a "
                     "command.\n\nUsage: holdfast COMMAND [OPTIONS]\n       holdfast --version\n\n"
                     "Commands:\n";
  for (const Subcommand& command : commands) {
    help += row(command.name, command.summary, command_column);
  }
  return help + R"(
Examples:
  holdfast exec 'x = 41'
  holdfast exec 'x + 1'                             # 42, from the same kernel
  holdfast exec --backend ssh://me@box -f train.py -- --epochs 3
  holdfast close --session default

Exit codes: 0 success, 1 the cell failed, 2 usage, 3 backend trouble, 124 timeout, 130 interrupted.
'holdfast COMMAND --help' lists a command's options.
)";
}

std::string subcommand_help(const Subcommand& command) {
  std::string help = std::string(command.summary) + ".\n\nUsage: holdfast " +
                     std::string(command.name) + " " + std::string(command.usage) +
                     "\n\nOptions:\n";
  for (const ArgumentSpec& spec : command.arguments) {
    help += argument_row(spec);
  }
  help += row("--config FILE", "Default: $XDG_CONFIG_HOME/holdfast/config.toml", flag_column);
  help += row("-h, --help", "Show this", flag_column);
  help += "\nSettings (also keys of the config file, with underscores):\n";
  const auto& shown = command.shown_settings;
  for (const SettingSpec& spec : setting_table()) {
    if (shown.empty() || std::ranges::find(shown, spec.name) != shown.end()) {
      help += setting_row(spec, command.defaults);
    }
  }
  return help + "\nExamples:\n" + std::string(command.examples);
}

} // namespace holdfast::cli
