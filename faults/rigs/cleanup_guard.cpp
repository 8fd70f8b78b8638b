#include "faults/rigs/cleanup_guard.hpp"

#include "protocol/backends/shell_words.hpp"

#include <iostream>
#include <iterator>
#include <sstream>

namespace holdfast::rigs {
namespace {

constexpr const char* mark_name = "HOLDFAST_RIG";

/// `kill 0` reaches this shell's own process group, which holds the daemon and nothing else.
Argv cleanup_argv(const CleanupGuard::Tasks& tasks) {
  const auto script = "trap '' PIPE; exec 3<&0 2>/dev/null\n"
                      "(read -r _ <&3; " +
                      tasks.before +
                      "; kill 0) >/dev/null &\n"
                      "trap : TERM PIPE\n"
                      "\"$@\" </dev/null 3<&- >" +
                      quote_word(tasks.log.string()) +
                      " 2>&1\n"
                      "echo ended; wait\n" +
                      tasks.after;
  Argv argv{"setsid", "--fork", "sh", "-c", script, "cleanup"};
  argv.insert(argv.end(), tasks.daemon.begin(), tasks.daemon.end());
  return argv;
}

} // namespace

CleanupGuard::CleanupGuard(const Tasks& tasks, const EnvironmentChanges& environment)
    : tasks_(tasks), shell_(cleanup_argv(tasks), environment) {}

CleanupGuard::~CleanupGuard() {
  try {
    shell_.finish();
  } catch (const std::exception& error) {
    std::cerr << "a rig was not cleaned up: " << error.what() << '\n';
  }
}

void CleanupGuard::wait_for_daemon(const std::function<bool()>& is_up) {
  const auto& name = tasks_.daemon.at(0);
  wait_until(name + " is up", [&] {
    if (!shell_.pump({}) || !shell_.collected().output.empty()) {
      throw Unavailable(name + " did not start: " + output_of({"tail", "-n", "3", tasks_.log}));
    }
    return is_up();
  });
}

std::filesystem::path make_temporary_directory() {
  if (!find_program("setsid")) {
    throw Unavailable("setsid is missing (package util-linux), so nothing could be cleaned up");
  }
  std::string path = "/tmp/holdfast.rig.XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) {
    throw Unavailable("can't make a directory in /tmp: " + error_text(errno));
  }
  return path;
}

Scratch::Scratch()
    : path_(make_temporary_directory()),
      // The kill is repeated, as a process may fork between being listed and being killed.
      cleanup_({.after = "for _ in 1 2 3 4 5; do pids=$(" + list_command() +
                         "); [ -n \"$pids\" ] || break; kill -9 $pids; done; rm -rf " +
                         quote_word(path_.string())}) {}

std::string Scratch::mark() const {
  return std::string(mark_name) + "=" + path_.string();
}

EnvironmentChanges Scratch::environment() const {
  return {{mark_name, path_.string()}};
}

std::vector<pid_t> Scratch::processes() const {
  std::istringstream listed(run({"sh", "-c", list_command()}).output);
  return {std::istream_iterator<pid_t>(listed), {}};
}

std::string Scratch::list_command() const {
  return "grep -slzxF " + quote_word(mark()) + " /proc/[0-9]*/environ | cut -d/ -f3";
}

} // namespace holdfast::rigs
