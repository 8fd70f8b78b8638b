#include "protocol/transport/command_line.hpp"

#include "protocol/transport/shell_words.hpp"

#include <algorithm>
#include <cctype>

namespace holdfast {
namespace {

constexpr const char* bootstrap = "import sys;exec(sys.stdin.buffer.readline())";

Argv joined(Argv head, const Argv& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

/// The `~/` or `~user/` that `path` begins with, if any.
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

std::string runner_script(std::string_view python) {
  // Some prefixes, such as `cmd:ssh box`, join the words and give them to a shell. That shell runs
  // `sh -c :` and then the rest of this script itself, to the same effect.
  return ":;echo " + std::string(reached_marker) + ";exec " + interpreter_word(python) + " -c " +
         quote_word(bootstrap);
}

} // namespace

Argv runner_argv(std::string_view python) {
  return {"sh", "-c", runner_script(python)};
}

std::string runner_command_line(std::string_view python) {
  return "sh -c " + quote_word(runner_script(python));
}

Argv transport_argv(const BackendAddress& backend, std::string_view python,
                    const Argv& ssh_options) {
  switch (backend.kind) {
  case BackendKind::local:
    if (home_prefix(python).empty()) {
      return {std::string(python), "-c", bootstrap};
    }
    break;
  case BackendKind::ssh:
    return joined(ssh_argv(backend, ssh_options), {"exec " + runner_command_line(python)});
  case BackendKind::docker:
    return joined({"docker", "exec", "-i", std::string(backend_name(backend))},
                  runner_argv(python));
  case BackendKind::cmd:
    return joined(split_words(backend_name(backend)), runner_argv(python));
  case BackendKind::modal:
  case BackendKind::client:
    break;
  }
  return runner_argv(python);
}

Argv ssh_argv(const BackendAddress& backend, const Argv& options) {
  Argv argv = joined({"ssh", "-T", "-x"}, options);
  // The rest of the user's config stands. These settings are for a person at a terminal: they would
  // prompt, take over stdin or the command, hide ssh's complaints, or fight over a port.
  for (const char* setting : {"BatchMode=yes", "RemoteCommand=none", "SessionType=default",
                              "StdinNull=no", "ForkAfterAuthentication=no", "PermitLocalCommand=no",
                              "ClearAllForwardings=yes", "LogLevel=ERROR"}) {
    argv.push_back(std::string("-o") + setting);
  }
  const auto destination = parse_ssh_destination(backend_name(backend));
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) {
      argv.insert(argv.end(), {flag, value});
    }
  };
  add("-F", backend.context);
  add("-l", destination.user);
  add("-p", destination.port);
  add("--", destination.host);
  return argv;
}

} // namespace holdfast
