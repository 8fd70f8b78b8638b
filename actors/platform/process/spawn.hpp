#pragma once

#include "actors/platform/io/fd.hpp"
#include "protocol/backends/command_line.hpp"

#include <map>
#include <optional>

namespace holdfast {

/// Changes to the host's environment. No value removes the variable.
using EnvironmentChanges = std::map<std::string, std::optional<std::string>>;

/// A new process, and our non-blocking ends of its three pipes.
struct Spawned {
  pid_t pid = 0;
  Fd input;
  Fd output;
  Fd errors;
};

/// Opens closed standard fds on /dev/null, so that no pipe takes their place.
void fill_standard_fds();

/// Readies this process to own many children: raises its fd limit, makes SIGPIPE harmless, and
/// fills closed standard fds.
void prepare_host_process();

/// Starts `argv` in a session of its own, out of reach of the terminal and its Ctrl-C, with default
/// signals, the host's original fd limit and no other fd. Throws `std::system_error`.
Spawned spawn(const Argv& argv, const EnvironmentChanges& changes = {});

} // namespace holdfast
