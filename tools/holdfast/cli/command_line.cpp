#include "tools/holdfast/cli/command_line.hpp"

#include "protocol/schema/wording.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <algorithm>
#include <utility>

namespace holdfast::cli {
namespace {

void add_option(CLI::App& app, const std::string& names) {
  app.add_option(names)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void declare(CLI::App& app, const Subcommand& command, const std::vector<std::string>& words) {
  app.allow_extras();
  for (const ArgumentSpec& spec : command.arguments) {
    std::string names(spec.name);
    if (!spec.short_name.empty()) {
      names += "," + std::string(spec.short_name);
    }
    if (spec.placeholder.empty()) {
      app.add_flag(names)->disable_flag_override();
    } else {
      add_option(app, names);
    }
  }
  add_option(app, "--config");
  // Declaring them all would add most of a millisecond to every start.
  for (const SettingSpec& spec : setting_table()) {
    const std::string flag = flag_name(spec.name);
    if (std::ranges::any_of(words, [&](const auto& word) { return word.starts_with(flag); })) {
      add_option(app, flag);
    }
  }
}

[[noreturn]] void refuse_extra(const Subcommand& command, const std::string& word) {
  const std::string advice = "; see 'holdfast " + std::string(command.name) + " --help'";
  if (!word.starts_with('-') || word == "-") {
    throw UsageError("unexpected argument " + in_quotes(word) + advice);
  }
  std::vector<std::string> flags{"--config", "--help"};
  for (const ArgumentSpec& spec : command.arguments) {
    if (spec.name.starts_with('-')) {
      flags.emplace_back(spec.name);
    }
  }
  std::ranges::transform(setting_names(), std::back_inserter(flags), flag_name);
  const std::string flag = word.substr(0, word.find('='));
  const std::string suggestion =
      did_you_mean(flag, std::vector<std::string_view>(flags.begin(), flags.end()));
  throw UsageError(
      "unknown flag " + in_quotes(flag) + (suggestion.empty() ? advice : suggestion) +
      (command.takes_words_after_dashes ? "\nA script's own flags go after '--'." : ""));
}

/// CLI11 would give `--cwd=` the word after it, which an empty shell variable must not cause.
void refuse_empty_values(const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      throw UsageError(in_quotes(word.substr(0, word.size() - 1)) + " must not be empty");
    }
  }
}

/// The value of `--machine-arg` is another program's flag, which nothing here may take for its own.
void join_machine_arguments(std::vector<std::string>& words) {
  for (auto word = words.begin(); word != words.end() && *word != "--"; ++word) {
    if (*word == "--machine-arg" && word + 1 != words.end()) {
      *word += '=' + word[1];
      word = words.erase(word + 1) - 1;
    }
  }
}

/// Removes `--` and all that follows it from `words`, and returns what followed.
std::vector<std::string> take_after_dashes(std::vector<std::string>& words) {
  const auto dashes = std::ranges::find(words, "--");
  std::vector<std::string> rest(dashes == words.end() ? dashes : dashes + 1, words.end());
  words.erase(dashes, words.end());
  return rest;
}

Invocation collect(const CLI::App& app, const Subcommand& command) {
  const auto values = [&](std::string_view name) {
    const CLI::Option* option = app.get_option_no_throw(std::string(name));
    return option == nullptr ? CLI::results_t{} : option->results();
  };
  Invocation invocation;
  for (const ArgumentSpec& spec : command.arguments) {
    if (const auto given = values(spec.name); !given.empty()) {
      invocation.arguments[spec.name] = spec.placeholder.empty() ? "" : given.back();
    }
  }
  std::vector<SettingFlag> flags;
  for (const SettingSpec& spec : setting_table()) {
    if (auto given = values(flag_name(spec.name)); !given.empty()) {
      flags.push_back({&spec, std::move(given)});
    }
  }
  const auto files = values("--config");
  invocation.config = load_config(
      command.defaults, files.empty() ? std::nullopt : std::optional(files.back()), flags);
  return invocation;
}

/// Gives the words after `--` to the positional arguments that have no value yet.
void fill_positionals(Invocation& invocation, const Subcommand& command,
                      const std::vector<std::string>& words) {
  auto word = words.begin();
  for (const ArgumentSpec& spec : command.arguments) {
    if (word != words.end() && !spec.name.starts_with('-') && !invocation.has(spec.name)) {
      invocation.arguments[spec.name] = *word++;
    }
  }
  if (word != words.end()) {
    refuse_extra(command, *word);
  }
}

} // namespace

std::optional<Invocation> parse_command_line(const Subcommand& command,
                                             std::vector<std::string> words) {
  join_machine_arguments(words);
  std::vector<std::string> after_dashes = take_after_dashes(words);
  refuse_empty_values(words);
  CLI::App app;
  declare(app, command, words);
  // CLI11 takes the words from the back.
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(printable(error.what()));
  }
  if (const auto extras = app.remaining(); !extras.empty()) {
    refuse_extra(command, extras.front());
  }
  Invocation invocation = collect(app, command);
  if (!command.takes_words_after_dashes) {
    fill_positionals(invocation, command, std::exchange(after_dashes, {}));
  }
  invocation.after_dashes = std::move(after_dashes);
  invocation.words = std::move(words);
  return invocation;
}

} // namespace holdfast::cli
