#pragma once

#include "protocol/backends/backend_address.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

/// The line that the far `sh` prints first. It tells a transport's failure from an interpreter's.
inline constexpr std::string_view reached_marker = "hf1-reached";

/// The Python code on the command line. It reads the rest of the runner from stdin.
inline constexpr const char* runner_bootstrap = "import sys;exec(sys.stdin.buffer.readline())";

using Argv = std::vector<std::string>;

/// Starts the runner on the machine where it is executed.
Argv runner_argv(std::string_view python);

/// `runner_argv` as one simple command for any login shell, and for a `client` backend.
std::string runner_command_line(std::string_view python);

/// Starts the runner on `backend` from here. For a backend that no program reaches, such as
/// `modal`, this is `runner_argv`.
Argv transport_argv(const BackendAddress& backend, std::string_view python);

Argv joined(Argv head, const Argv& tail);

/// The `~/` or `~user/` that `path` begins with, if any.
std::string_view home_prefix(std::string_view path);

} // namespace holdfast
