#include "protocol/backends/command_line.hpp"

#include "protocol/backends/backend_spec.hpp"
#include "protocol/backends/primed_runner.hpp"
#include "protocol/backends/shell_words.hpp"

#include <algorithm>
#include <cctype>

namespace holdfast {
namespace {

std::string interpreter_word(std::string_view python) {
  const auto home = home_prefix(python);
  // bash's exec would take a leading dash for an option.
  std::string word(python.starts_with('-') ? "./" : home);
  for (const char letter : quote_word(python.substr(home.size()))) {
    // The command must stay one line. A new shell's IFS is space, tab, newline.
    word += letter == '\n' ? std::string(R"('"${IFS#??}"')") : std::string(1, letter);
  }
  return word;
}

/// The runner reads its `open` frame from `sys.stdin`, and after that uses only the descriptor.
constexpr const char* primed_bootstrap =
    "import sys,io;sys.stdin=io.TextIOWrapper(io.BytesIO((sys.argv[2]+chr(10)).encode()));"
    "exec(sys.argv[1])";

std::string runner_script(std::string_view python, const std::string& arguments) {
  // Some prefixes, such as `cmd:ssh box`, join the words and give them to a shell. That shell runs
  // `sh -c :` and then the rest of this script itself, to the same effect.
  return ":;echo " + std::string(reached_marker) + ";exec " + interpreter_word(python) + " " +
         arguments;
}

std::string runner_script(std::string_view python) {
  return runner_script(python, "-c " + quote_word(runner_bootstrap));
}

} // namespace

Argv runner_argv(std::string_view python) {
  return {"sh", "-c", runner_script(python)};
}

std::string runner_command_line(std::string_view python) {
  return "sh -c " + quote_word(runner_script(python));
}

std::string primed_runner_command_line(std::string_view python, std::string_view program,
                                       std::string_view open_frame) {
  // No cell runs in this process, so it does without `site`, which can be half of Python's start.
  const std::string arguments = "-Sc " + quote_word(primed_bootstrap) + R"( "$@")";
  return "sh -c " + quote_word(runner_script(python, arguments)) + " sh " + quote_word(program) +
         " " + quote_word(open_frame);
}

Argv transport_argv(const BackendAddress& backend, std::string_view python) {
  const auto command = spec_of(backend).command;
  return command != nullptr ? command(backend, python) : runner_argv(python);
}

Argv joined(Argv head, const Argv& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

std::string_view home_prefix(std::string_view path) {
  const auto slash = path.find('/');
  if (!path.starts_with('~') || slash == std::string_view::npos) {
    return {};
  }
  const bool plain = std::ranges::all_of(path.substr(1, slash - 1), [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.' || letter == '-';
  });
  return plain ? path.substr(0, slash + 1) : std::string_view{};
}

} // namespace holdfast
