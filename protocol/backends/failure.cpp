#include "protocol/backends/failure.hpp"

#include "protocol/backends/backend_spec.hpp"
#include "protocol/backends/ssh.hpp"
#include "protocol/backends/tool_script.hpp"

#include <algorithm>
#include <array>

namespace holdfast {
namespace {

constexpr int cannot_execute = 126;
constexpr int not_found = 127;
constexpr int first_signal = 128;

std::string explained(const std::string& what, const std::string& words) {
  return words.empty() ? what : what + ": " + words;
}

/// Works out why one command ended, from its exit code and what it printed.
class EndedCommand {
public:
  EndedCommand(const BackendAddress& backend, std::string_view python, const CommandExit& exit,
               std::string_view noise)
      : backend_(backend), spec_(spec_of(backend)), python_(python), exit_(exit) {
    const auto marker = noise.find(reached_marker);
    const bool marked = marker != std::string_view::npos;
    reached_ = marked || !spec_.traits.remote;
    // What precedes the marker is a login script's chatter.
    printed_ = std::string(marked ? noise.substr(marker + reached_marker.size()) : noise) + "\n" +
               exit.errors;
  }

  [[nodiscard]] TransportFailure classify(bool spoke) const {
    if (!exit_.launched) {
      return not_launched();
    }
    if (exit_.during_login) {
      const auto refusal = ssh_login_refusal(exit_.errors);
      // Any other code is a signal here, which says nothing about the next attempt.
      return unreachable(exit_.code == ssh_failure_code ? refusal.outlook : Outlook::passing, true,
                         refusal.reason);
    }
    // Once the runner has started, stderr may hold a cell's words.
    if (const auto verdict = runs_script(backend_) && !reached_ && !spoke
                                 ? script_verdict(exit_.errors)
                                 : std::nullopt) {
      return refused(*verdict);
    }
    if (spoke || (reached_ && cut_short())) {
      return dropped();
    }
    return reached_ ? interpreter_failed() : not_reached();
  }

private:
  [[nodiscard]] bool program_missing() const {
    return exit_.code == not_found || exit_.code == cannot_execute;
  }

  /// Whether the command was ended from outside, and did not exit or crash by itself.
  [[nodiscard]] bool cut_short() const {
    constexpr std::array crashes{4, 6, 7, 8, 11}; // SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGSEGV
    if (std::ranges::count(crashes, exit_.code - first_signal) != 0) {
      return false;
    }
    return exit_.code >= first_signal || exit_.code < 0 || exited_zero_as(ZeroExit::link_dropped);
  }

  [[nodiscard]] bool exited_zero_as(ZeroExit meaning) const {
    return exit_.code == 0 && spec_.zero_exit != nullptr && spec_.zero_exit(backend_) == meaning;
  }

  [[nodiscard]] bool may_hide_a_drop() const { return exited_zero_as(ZeroExit::ambiguous); }

  [[nodiscard]] std::string exit_code() const {
    return " (exit code " + std::to_string(exit_.code) + ")";
  }

  [[nodiscard]] TransportFailure no_python() const {
    return {ErrorCode::no_python, Outlook::lasting, true,
            explained("no Python at '" + python_ + "' on " + backend_.uri + " (set --python)",
                      last_lines(printed_))};
  }

  [[nodiscard]] TransportFailure unreachable(Outlook outlook, bool never_connected,
                                             const std::string& words) const {
    const std::string what =
        "can't reach " + backend_.uri + (backend_.via.empty() ? "" : " via " + backend_.via);
    return {ErrorCode::unreachable, outlook, never_connected,
            words.empty() ? what + exit_code() : what + ": " + words};
  }

  [[nodiscard]] TransportFailure refused(const TransportRefusal& refusal) const {
    auto failure = unreachable(refusal.outlook, refusal.never_connected, refusal.reason);
    failure.code = refusal.code;
    failure.cause = refusal.cause;
    if (refusal.code == ErrorCode::pending) {
      failure.message = backend_.uri + " is not ready yet: " + refusal.reason;
    } else if (refusal.code == ErrorCode::no_python || refusal.code == ErrorCode::start_failed) {
      failure.message = backend_.uri + ": " + refusal.reason;
    }
    return failure;
  }

  [[nodiscard]] TransportFailure not_launched() const {
    if (!spec_.traits.remote && program_missing()) {
      return no_python();
    }
    // If the program exists, then this machine is short of file descriptors or processes.
    return unreachable(program_missing() ? Outlook::permanent : Outlook::lasting, true,
                       last_lines(printed_));
  }

  [[nodiscard]] TransportFailure dropped() const {
    return {ErrorCode::unreachable, Outlook::passing, false,
            explained("the link to " + backend_.uri + " broke" + exit_code(),
                      last_lines(exit_.errors))};
  }

  [[nodiscard]] TransportFailure interpreter_failed() const {
    // A loader that misses a library also exits with 127, but there the interpreter exists.
    if (program_missing() && !contains(printed_, "shared librar")) {
      return no_python();
    }
    // Python follows the cause of a failed start with a dump of its threads.
    constexpr std::string_view fatal = "Fatal Python error";
    auto words = contains(printed_, fatal) ? line_with(printed_, fatal) : last_lines(printed_);
    if (words.empty() && may_hide_a_drop()) {
      words = "does the prefix pass stdin on, as `exec -i` does?";
    }
    return {ErrorCode::start_failed, may_hide_a_drop() ? Outlook::passing : Outlook::lasting, false,
            explained("'" + python_ + "' on " + backend_.uri + " ended before it answered" +
                          exit_code(),
                      words)};
  }

  [[nodiscard]] TransportFailure not_reached() const {
    if (const auto refusal = backend_.via.empty() ? std::nullopt : ssh_refusal(exit_)) {
      return refused(*refusal);
    }
    if (const auto refusal =
            spec_.refusal != nullptr ? spec_.refusal(exit_, printed_) : std::nullopt) {
      return refused(*refusal);
    }
    const bool by_itself = !cut_short() && !may_hide_a_drop();
    return unreachable(by_itself ? spec_.unexplained_exit : Outlook::passing, false,
                       last_lines(printed_));
  }

  const BackendAddress& backend_;
  const BackendSpec& spec_;
  std::string python_;
  const CommandExit& exit_;
  bool reached_ = false;
  std::string printed_;
};

} // namespace

TransportFailure classify_failure(const BackendAddress& backend, std::string_view python,
                                  const CommandExit& exit, std::string_view noise, bool spoke) {
  auto failure = EndedCommand(backend, python, exit, noise).classify(spoke);
  // The caller's `execute` may have run the command more than once.
  failure.never_connected = failure.never_connected && !traits_of(backend).run_by_caller;
  return failure;
}

} // namespace holdfast
