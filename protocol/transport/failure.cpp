#include "protocol/transport/failure.hpp"

#include "protocol/transport/command_line.hpp"
#include "protocol/transport/shell_words.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

namespace holdfast {
namespace {

using Outlook = TransportFailure::Outlook;

constexpr int cannot_execute = 126;
constexpr int not_found = 127;
constexpr int first_signal = 128;
constexpr int ssh_failed = 255;

/// Words that a transport says only before it has started the command.
struct Refusal {
  std::string_view words;
  Outlook outlook;
};

// The first match wins, so a cause stands before what ssh says in its wake.
constexpr auto ssh_refusals = std::to_array<Refusal>({
    {"Permission denied (", Outlook::permanent},
    {"Too many authentication failures", Outlook::permanent},
    {"Host key verification failed", Outlook::permanent},
    {"Unable to negotiate with", Outlook::permanent},
    {"Can't open user config file", Outlook::permanent},
    {"Bad owner or permissions on", Outlook::permanent},
    {"Bad configuration option", Outlook::permanent},
    {"bad configuration options", Outlook::permanent},
    {"ssh: Could not resolve hostname", Outlook::lasting},
    {"ssh: connect to host", Outlook::lasting},
    {"open failed: connect failed", Outlook::lasting},
    {"kex_exchange_identification", Outlook::passing},
    {"banner exchange", Outlook::passing},
});

constexpr auto docker_refusals = std::to_array<Refusal>({
    {"No such container", Outlook::machine_gone},
    {"is not running", Outlook::lasting},
    {"is paused", Outlook::lasting},
    {"is restarting", Outlook::passing},
    {"Cannot connect to the Docker daemon", Outlook::lasting},
    {"failed to connect to the docker API", Outlook::lasting},
    {"permission denied while trying to connect", Outlook::permanent},
    {"executable file not found", Outlook::permanent},
});

// The words of actors/real/modal/bridge.py.
constexpr auto modal_refusals = std::to_array<Refusal>({
    {"Modal did not start the command", Outlook::passing},
    {"Modal refused the credentials", Outlook::permanent},
    {"Modal rejected the request", Outlook::permanent},
    {"the modal package can't be imported", Outlook::permanent},
    {"Modal has no such sandbox", Outlook::machine_gone},
    {"the sandbox has finished: ", Outlook::machine_gone},
});

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

const Refusal* find_refusal(std::span<const Refusal> refusals, std::string_view text) {
  const auto found = std::ranges::find_if(
      refusals, [&](const Refusal& refusal) { return contains(text, refusal.words); });
  return found == refusals.end() ? nullptr : &*found;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const auto line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (const auto first = line.find_first_not_of(" \t\r"); first != std::string_view::npos) {
      lines.push_back(line.substr(first, line.find_last_not_of(" \t\r") + 1 - first));
    }
  }
  return lines;
}

/// Lines stay whole: cutting one before it is masked could expose part of a secret.
std::string last_lines(std::string_view text) {
  const auto lines = lines_of(text);
  if (lines.empty()) {
    return {};
  }
  if (lines.size() == 1 || lines[lines.size() - 2] == lines.back()) {
    return std::string(lines.back());
  }
  return std::string(lines[lines.size() - 2]) + "; " + std::string(lines.back());
}

std::string line_with(std::string_view text, std::string_view words) {
  const auto lines = lines_of(text);
  return std::string(
      *std::ranges::find_if(lines, [&](auto line) { return contains(line, words); }));
}

std::string explained(const std::string& what, const std::string& words) {
  return words.empty() ? what : what + ": " + words;
}

/// Also as a prefix. Without `-i` there, an exit with 0 has a plainer cause: Python got no input.
bool is_docker_exec(const BackendAddress& backend) {
  if (backend.kind != BackendKind::cmd) {
    return backend.kind == BackendKind::docker;
  }
  const auto words = split_words(backend_name(backend));
  const auto docker = std::ranges::find_if(
      words, [](std::string_view word) { return word == "docker" || word.ends_with("/docker"); });
  return std::any_of(std::find(docker, words.end(), "exec"), words.end(), [](const auto& word) {
    return word == "--interactive" || word == "--interactive=true" || word.starts_with("-i");
  });
}

/// One ended command, and the ways to read it.
class Evidence {
public:
  Evidence(const BackendAddress& backend, std::string_view python, const CommandExit& exit,
           std::string_view noise)
      : backend_(backend), python_(python), exit_(exit) {
    const auto marker = noise.find(reached_marker);
    const bool marked = marker != std::string_view::npos;
    reached_ = marked || backend.kind == BackendKind::local;
    // What precedes the marker is a login script's chatter.
    said_ = std::string(marked ? noise.substr(marker + reached_marker.size()) : noise) + "\n" +
            exit.errors;
  }

  [[nodiscard]] TransportFailure classify(bool spoke) const {
    if (!exit_.launched) {
      return not_launched();
    }
    if (spoke || (reached_ && cut_short())) {
      return dropped();
    }
    return reached_ ? interpreter_failed() : not_reached();
  }

private:
  [[nodiscard]] bool is(BackendKind kind) const { return backend_.kind == kind; }

  [[nodiscard]] bool program_missing() const {
    return exit_.code == not_found || exit_.code == cannot_execute;
  }

  /// Ended from outside, rather than by the interpreter's own choice or its own crash.
  [[nodiscard]] bool cut_short() const {
    constexpr std::array crashes{4, 6, 7, 8, 11}; // SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGSEGV
    if (std::ranges::count(crashes, exit_.code - first_signal) != 0) {
      return false;
    }
    // `docker exec` exits with 0 if it loses its engine while the command is still running.
    return exit_.code >= first_signal || exit_.code < 0 ||
           (exit_.code == 0 && (is(BackendKind::client) || is_docker_exec(backend_)));
  }

  [[nodiscard]] std::string exit_code() const {
    return " (exit code " + std::to_string(exit_.code) + ")";
  }

  [[nodiscard]] TransportFailure no_python() const {
    return {ErrorCode::no_python, Outlook::lasting, true,
            explained("no Python at '" + python_ + "' on " + backend_.uri + " (set --python)",
                      last_lines(said_))};
  }

  [[nodiscard]] TransportFailure unreachable(Outlook outlook, bool never_connected,
                                             const std::string& words) const {
    return {ErrorCode::unreachable, outlook, never_connected,
            words.empty() ? "can't reach " + backend_.uri + exit_code()
                          : "can't reach " + backend_.uri + ": " + words};
  }

  [[nodiscard]] TransportFailure not_launched() const {
    if (is(BackendKind::local) && program_missing()) {
      return no_python();
    }
    // Anything else is a shortage here, of file descriptors or processes.
    return unreachable(program_missing() ? Outlook::permanent : Outlook::lasting, true,
                       last_lines(said_));
  }

  [[nodiscard]] TransportFailure dropped() const {
    return {ErrorCode::unreachable, Outlook::passing, false,
            explained("the link to " + backend_.uri + " broke" + exit_code(),
                      last_lines(exit_.errors))};
  }

  [[nodiscard]] TransportFailure interpreter_failed() const {
    // A loader that misses a library also exits with 127, but there the interpreter exists.
    if (program_missing() && !contains(said_, "shared librar")) {
      return no_python();
    }
    // Python follows the cause of a failed start with a dump of its threads.
    constexpr std::string_view fatal = "Fatal Python error";
    auto words = contains(said_, fatal) ? line_with(said_, fatal) : last_lines(said_);
    if (words.empty() && exit_.code == 0 && is(BackendKind::cmd)) {
      words = "does the prefix pass stdin on, as `exec -i` does?";
    }
    return {ErrorCode::start_failed, Outlook::lasting, false,
            explained("'" + python_ + "' on " + backend_.uri + " ended before it answered" +
                          exit_code(),
                      words)};
  }

  [[nodiscard]] TransportFailure not_reached() const {
    const bool from_ssh =
        exit_.code == ssh_failed && (is(BackendKind::ssh) || is(BackendKind::cmd));
    if (const auto* refusal = from_ssh ? find_refusal(ssh_refusals, exit_.errors) : nullptr) {
      // ssh tries a connection of its own when its master dies, which may have read our input.
      const bool proof = is(BackendKind::ssh) && !contains(exit_.errors, "read from master failed");
      return unreachable(refusal->outlook, proof, line_with(exit_.errors, refusal->words));
    }
    if (is(BackendKind::docker)) {
      if (const auto* refusal = find_refusal(docker_refusals, said_)) {
        return unreachable(refusal->outlook, true, line_with(said_, refusal->words));
      }
    }
    if (is(BackendKind::modal) && !contains(said_, "Modal's connection failed")) {
      if (const auto* refusal = find_refusal(modal_refusals, said_)) {
        return unreachable(refusal->outlook, true, line_with(said_, refusal->words));
      }
    }
    // A login shell, a prefix or a bridge that exits by itself will do so again.
    const bool by_choice =
        (is(BackendKind::ssh) || is(BackendKind::cmd) || is(BackendKind::modal)) && !cut_short();
    return unreachable(by_choice ? Outlook::lasting : Outlook::passing, false, last_lines(said_));
  }

  const BackendAddress& backend_;
  std::string python_;
  const CommandExit& exit_;
  bool reached_ = false;
  std::string said_;
};

} // namespace

TransportFailure classify_failure(const BackendAddress& backend, std::string_view python,
                                  const CommandExit& exit, std::string_view noise, bool spoke) {
  auto failure = Evidence(backend, python, exit, noise).classify(spoke);
  // The caller's `execute` may have run the command more than once.
  failure.never_connected = failure.never_connected && backend.kind != BackendKind::client;
  return failure;
}

} // namespace holdfast
