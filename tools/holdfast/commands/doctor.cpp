#include "actors/platform/state/state_directory.hpp"
#include "actors/session/notes.hpp"
#include "protocol/backends/backend_spec.hpp"
#include "protocol/schema/wording.hpp"
#include "tools/holdfast/cli/console.hpp"
#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/doctor/examination.hpp"
#include "tools/holdfast/runtime/direct_backend.hpp"
#include "tools/holdfast/runtime/direct_target.hpp"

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
bool check_python(Checklist& list, const Examination& found, const BackendAddress& backend) {
  const Result& first = found.first;
  if (first.error_code == ErrorCode::unreachable) {
    list.fail("Backend", first.error, spec_of(backend).advice);
    Checklist::skip("Python");
    return false;
  }
  if (first.error_code == ErrorCode::pending) {
    list.fail("Backend", first.error,
              "allow a longer wait with --connect-timeout, or ask for less with --machine-arg.");
    Checklist::skip("Python");
    return false;
  }
  if (first.error_code == ErrorCode::internal) {
    list.fail("Holdfast", first.error, "report this, with the log of --log-level debug.");
    return false;
  }
  Checklist::pass("Backend", shown_backend(backend));
  if (!first.error_code) {
    Checklist::pass("Python", first.output);
  } else if (first.error_code == ErrorCode::no_python) {
    list.fail("Python", first.error,
              "install CPython 3.8 or newer there, or name one with --python.");
  } else if (found.bad_working_directory) {
    Checklist::pass("Python", "it starts");
    list.fail("Working directory", first.error,
              "make that directory there, or name another with --cwd.");
  } else {
    list.fail("Python", first.error,
              "check that --python names a working CPython 3.8 or newer, and that the backend "
              "passes stdin on.");
  }
  return !first.error_code;
}

void check_fallback(Checklist& list, const FallbackReason& fallback) {
  const std::string finding = std::string(notes::fallback_opening) + " (" + fallback.reason +
                              "), so each cell gets a new process and nothing persists";
  if (fallback.nowhere_to_write) {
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
                  const BackendAddress& backend) {
  Checklist::pass("Writable directory", fs::path(found.directory).parent_path().native());
  if (second.kernel.state_lost) {
    list.fail(
        "Can detach", "the kernel did not outlive the command that started it",
        "use a backend that reaches the same machine each time and leaves background "
        "processes alone: 'exec' rather than 'run', and no KillUserProcesses in logind.conf.");
  } else if (second.error_code) {
    list.fail("Can detach", "a second connection failed: " + second.error, spec_of(backend).advice);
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
  if (!check_python(list, found, backend)) {
    Checklist::skip("Writable directory");
    Checklist::skip("Can detach");
  } else if (found.second) {
    check_kernel(list, found, *found.second, backend);
  } else {
    check_fallback(list, found.first.kernel.fallback.value());
  }
  if (found.failed_trip) {
    list.fail("Round trip", found.failed_trip->error, spec_of(backend).advice);
  } else if (found.round_trip) {
    Checklist::pass("Round trip", in_milliseconds(*found.round_trip) + " a cell; the first took " +
                                      in_milliseconds(found.start_time));
  } else {
    Checklist::skip("Round trip");
  }
  if (!found.leftovers.empty() && traits_of(backend).makes_machines) {
    // If the backend was never reached, the row above has said all that there is to mend.
    if (found.first.error_code != ErrorCode::unreachable) {
      list.fail("Clearing up", "the trial machine could not be reached to remove it",
                "mend the link. Once it runs, that machine leaves by itself within minutes.");
    }
  } else if (!found.leftovers.empty()) {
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
          .examples =
              "  holdfast doctor\n"
              "  holdfast doctor --backend ssh://me@box --python '~/venv/bin/python'\n"
              "  holdfast doctor --backend slurm://gpu --via ssh://login --connect-timeout 5m\n",
          .shown_settings = {"backend", "machine_arg", "via", "wire", "connect_timeout", "python",
                             "cwd", "remote_dir", "ssh_config", "state_dir", "log_level", "trace"},
          .run = run_doctor};
}

} // namespace holdfast::cli
