#include "actors/platform/io/fd.hpp"
#include "protocol/schema/record_store.hpp"
#include "protocol/schema/wording.hpp"
#include "tools/holdfast/cli/command_line.hpp"
#include "tools/holdfast/cli/console.hpp"
#include "tools/holdfast/cli/help.hpp"
#include "tools/holdfast/commands/commands.hpp"

#include <algorithm>

namespace holdfast::cli {
namespace {

using Words = std::vector<std::string>;

const Subcommand& find_subcommand(std::span<const Subcommand> commands, std::string_view name) {
  std::vector<std::string_view> names{"help", "version"};
  for (const Subcommand& command : commands) {
    if (command.name == name) {
      return command;
    }
    names.push_back(command.name);
  }
  const std::string suggestion = did_you_mean(name, names);
  throw UsageError("unknown command " + in_quotes(name) +
                   (suggestion.empty() ? "; see 'holdfast --help'" : suggestion));
}

/// Removes the subcommand's name from `words`. Flags may come before it.
std::string take_subcommand_name(std::span<const Subcommand> commands, Words& words) {
  auto word = words.begin();
  const auto is_name = [&] {
    return std::ranges::find(commands, *word, &Subcommand::name) != commands.end();
  };
  while (word != words.end() && word->starts_with('-')) {
    const bool may_take_value = word->find('=') == std::string::npos;
    ++word;
    if (may_take_value && word != words.end() && !word->starts_with('-') && !is_name()) {
      ++word;
    }
  }
  if (word == words.end()) {
    throw UsageError("a command must follow " + in_quotes(words.front()) +
                     "; see 'holdfast --help'");
  }
  std::string name = std::move(*word);
  words.erase(word);
  return name;
}

int dispatch(Words words) {
  const std::vector commands{exec_command(),      repl_command(),   wait_command(),
                             interrupt_command(), upload_command(), download_command(),
                             variables_command(), save_command(),   restore_command(),
                             sessions_command(),  close_command(),  doctor_command(),
                             serve_command(),     mcp_command()};
  if (words.empty()) {
    print_remark("a command is needed\n\n" + program_help(commands));
    return exit_code::usage;
  }
  if (words[0] == "--version" || words[0] == "version") {
    print("holdfast " HOLDFAST_VERSION "\n");
    return exit_code::success;
  }
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print(words.size() > 1 ? subcommand_help(find_subcommand(commands, words[1]))
                           : program_help(commands));
    return exit_code::success;
  }
  const Subcommand& command = find_subcommand(commands, take_subcommand_name(commands, words));
  if (const auto invocation = parse_command_line(command, std::move(words))) {
    return command.run(*invocation);
  }
  print(subcommand_help(command));
  return exit_code::success;
}

int run_program(Words words) {
  try {
    prepare_standard_streams();
    return dispatch(std::move(words));
  } catch (const UsageError& error) {
    print_remark(error.what());
    return exit_code::usage;
  } catch (const StoreError& error) {
    print_remark(error.what());
    return exit_code::backend;
  } catch (const std::system_error& error) {
    const bool short_of_fds = error.code().value() == EMFILE;
    print_remark(short_of_fds ? error_text(EMFILE) : error.what());
    return short_of_fds ? exit_code::backend : exit_code::failure;
  } catch (const std::exception& error) {
    print_remark(error.what());
    return exit_code::failure;
  }
}

} // namespace
} // namespace holdfast::cli

int main(int argc, char** argv) {
  return holdfast::cli::run_program({argv + 1, argv + argc});
}
