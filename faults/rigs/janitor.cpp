#include "faults/rigs/janitor.hpp"

#include "protocol/transport/shell_words.hpp"

#include <iostream>
#include <iterator>
#include <sstream>

namespace holdfast::rigs {
namespace {

constexpr const char* mark_name = "HOLDFAST_RIG";

/// `kill 0` reaches this shell's own process group, which holds the daemon and nothing else.
Argv janitor_argv(const Janitor::Duties& duties) {
  const auto script = "trap '' PIPE; exec 3<&0 2>/dev/null\n"
                      "(read -r _ <&3; " +
                      duties.before +
                      "; kill 0) >/dev/null &\n"
                      "trap : TERM PIPE\n"
                      "\"$@\" </dev/null 3<&- >" +
                      quote_word(duties.log.string()) +
                      " 2>&1\n"
                      "echo ended; wait\n" +
                      duties.after;
  Argv argv{"setsid", "--fork", "sh", "-c", script, "janitor"};
  argv.insert(argv.end(), duties.daemon.begin(), duties.daemon.end());
  return argv;
}

} // namespace

Janitor::Janitor(const Duties& duties, const EnvironmentChanges& environment)
    : duties_(duties), shell_(janitor_argv(duties), environment) {}

Janitor::~Janitor() {
  try {
    shell_.finish();
  } catch (const std::exception& error) {
    std::cerr << "a rig was not cleaned up: " << error.what() << '\n';
  }
}

void Janitor::wait_for_daemon(const std::function<bool()>& is_up) {
  const auto& name = duties_.daemon.at(0);
  wait_until(name + " is up", [&] {
    if (!shell_.pump({}) || !shell_.collected().output.empty()) {
      throw Unavailable(name + " did not start: " + output_of({"tail", "-n", "3", duties_.log}));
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
      // More than once, as a process may fork between being listed and being killed.
      janitor_({.after = "for _ in 1 2 3 4 5; do pids=$(" + list_command() +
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
