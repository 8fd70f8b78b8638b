#include "actors/real/state/state_directory.hpp"
#include "protocol/machines/session/notes.hpp"
#include "protocol/settings/wording.hpp"
#include "tools/holdfast/cli/console.hpp"
#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/doctor/examination.hpp"
#include "tools/holdfast/runtime/direct_backend.hpp"

#include <unistd.h>

#include <array>
#include <cstdio>

namespace holdfast::cli {
namespace {

namespace fs = std::filesystem;

/// Prints a row for each check.
class Checklist {
public:
  static void pass(std::string_view check, std::string_view finding) { row("ok", check, finding); }
  static void skip(std::string_view check) { row("-", check, "not checked"); }

  void fail(std::string_view check, std::string_view finding, std::string_view advice) {
    failed_ = true;
    row("FAILED", check, finding);
    row("", "", "To fix: " + std::string(advice));
  }

  [[nodiscard]] bool failed() const { return failed_; }

private:
  static void row(std::string_view verdict, std::string_view check, std::string_view finding) {
    std::string line(verdict);
    line.resize(8, ' ');
    line.append(check).resize(28, ' ');
    print(line + printable(finding) + '\n');
  }

  bool failed_ = false;
};

std::string in_milliseconds(Duration time) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.2f ms", to_seconds(time) * 1000);
  return text.data();
}

std::string_view advice_on_reaching(BackendKind kind) {
  switch (kind) {
  case BackendKind::ssh:
    return "make 'ssh -o BatchMode=yes HOST true' work: check the name and port, load your key "
           "into the agent, and connect once by hand to accept the host key. On a slow link, raise "
           "--connect-timeout.";
  case BackendKind::docker:
    return "make 'docker exec CONTAINER true' work: start or unpause the container, and check "
           "DOCKER_HOST and your access to the engine.";
  case BackendKind::modal:
    return "check that the sandbox is running, that the 'modal' package is installed, and that "
           "its credentials are set.";
  case BackendKind::cmd:
    return "the prefix must run the command that is appended to it, and pass stdin and stdout "
           "through without a terminal. If it is slow, raise --connect-timeout.";
  default:
    return "check that 'sh' is on PATH and that this machine can start processes. If it is "
           "overloaded, raise --connect-timeout.";
  }
}

/// Creates nothing: it asks whether the nearest directory that exists could be written.
void check_state_directory(Checklist& list, const fs::path& path) {
  constexpr std::string_view check = "State directory";
  constexpr std::string_view advice = "name a directory that you can write with --state-dir.";
  std::error_code ignored;
  fs::path existing = path;
  while (!fs::exists(existing, ignored) && existing.has_relative_path()) {
    existing = existing.parent_path();
  }
  // Permissions say nothing for root, so try it.
  std::string trial = existing / ".holdfast-doctor-XXXXXX";
  if (::mkdtemp(trial.data()) == nullptr || !fs::remove(trial, ignored)) {
    list.fail(check, existing.native() + " is not a writable directory", advice);
    return;
  }
  try {
    StateDirectory(path).check_format();
    Checklist::pass(check, path.native());
  } catch (const std::runtime_error& error) {
    list.fail(check, error.what(), advice);
  }
}

/// Tells whether a cell ran.
bool check_python(Checklist& list, const Result& first, const BackendAddress& backend) {
  if (first.error_code == ErrorCode::unreachable) {
    list.fail("Backend", first.error, advice_on_reaching(backend.kind));
    Checklist::skip("Python");
    return false;
  }
  Checklist::pass("Backend", backend.uri);
  if (!first.error_code) {
    Checklist::pass("Python", first.output);
  } else if (first.error_code == ErrorCode::no_python) {
    list.fail("Python", first.error,
              "install Python 3.8 or newer there, or name one with --python.");
  } else if (first.error.find("cannot use the working directory") != std::string::npos) {
    Checklist::pass("Python", "it starts");
    list.fail("Working directory", first.error,
              "make that directory there, or name another with --cwd.");
  } else {
    list.fail("Python", first.error,
              "check that --python names a working Python 3.8 or newer, and that the backend "
              "passes stdin on.");
  }
  return !first.error_code;
}

void check_fallback(Checklist& list, const std::string& note) {
  const std::string finding = note.substr(0, note.rfind(", so this cell")) +
                              ", so each cell gets a new process and nothing persists";
  if (note.starts_with(std::string(notes::fallback_opening) + " (nowhere to write")) {
    list.fail("Writable directory", finding,
              "name a writable directory there with --remote-dir, or mount one (docker run --tmpfs "
              "/tmp).");
    Checklist::skip("Can detach");
  } else {
    Checklist::pass("Writable directory", "found");
    list.fail("Can detach", finding,
              "allow more processes there (ulimit -u, docker run --pids-limit), and allow fork.");
  }
}

void check_kernel(Checklist& list, const Examination& found, const Result& second,
                  BackendKind kind) {
  Checklist::pass("Writable directory", fs::path(found.directory).parent_path().native());
  if (second.kernel.state_lost) {
    list.fail(
        "Can detach", "the kernel did not outlive the command that started it",
        "use a backend that reaches the same machine each time and leaves background "
        "processes alone: 'exec' rather than 'run', and no KillUserProcesses in logind.conf.");
  } else if (second.error_code) {
    list.fail("Can detach", "a second connection failed: " + second.error,
              advice_on_reaching(kind));
  } else {
    Checklist::pass("Can detach", "the kernel outlived the command that started it");
  }
}

int run_doctor(const Invocation& invocation) {
  const BackendAddress& backend = direct_backend(invocation.config);
  Checklist list;
  check_state_directory(list, invocation.config.settings.state_dir.value_or(""));
  const Examination found = examine(invocation.config);
  if (found.signal) {
    return exit_code::after_signal(*found.signal);
  }
  if (!check_python(list, found.first, backend)) {
    Checklist::skip("Writable directory");
    Checklist::skip("Can detach");
  } else if (found.second) {
    check_kernel(list, found, *found.second, backend.kind);
  } else {
    check_fallback(list, found.first.kernel.note);
  }
  if (found.failed_trip) {
    list.fail("Round trip", found.failed_trip->error, advice_on_reaching(backend.kind));
  } else if (found.round_trip) {
    Checklist::pass("Round trip", in_milliseconds(*found.round_trip) + " a cell; the first took " +
                                      in_milliseconds(found.start_time));
  } else {
    Checklist::skip("Round trip");
  }
  if (!found.leftovers.empty()) {
    list.fail("Clearing up", "the trial kernel could not be reached to close it",
              "mend the link. That kernel exits by itself within minutes.");
  }
  return list.failed() ? exit_code::backend : exit_code::success;
}

} // namespace

Subcommand doctor_command() {
  return {.name = "doctor",
          .summary = "Check that a backend can keep a kernel, and say what to fix",
          .usage = "[OPTIONS]",
          .examples = "  holdfast doctor\n"
                      "  holdfast doctor --backend ssh://me@box --python '~/venv/bin/python'\n",
          .shown_settings = {"backend", "wire", "connect_timeout", "python", "cwd", "remote_dir",
                             "ssh_config", "state_dir", "log_level", "trace"},
          .run = run_doctor};
}

} // namespace holdfast::cli
