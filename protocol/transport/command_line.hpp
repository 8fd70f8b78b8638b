#pragma once

#include "protocol/transport/backend_address.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

/// The line that the far `sh` prints first. It tells a transport's failure from an interpreter's.
inline constexpr std::string_view reached_marker = "hf1-reached";

using Argv = std::vector<std::string>;

/// Starts the runner on the machine where it is executed.
Argv runner_argv(std::string_view python);

/// The same as one simple command for any login shell, and for a `client` backend.
std::string runner_command_line(std::string_view python);

/// Starts the runner on `backend` from here. `ssh_options` go to ssh alone. For `modal` and
/// `client`, which no program here reaches, this is `runner_argv`.
Argv transport_argv(const BackendAddress& backend, std::string_view python,
                    const Argv& ssh_options = {});

/// `ssh` with `options`, up to and including the host. The first value of an option wins.
Argv ssh_argv(const BackendAddress& backend, const Argv& options);

} // namespace holdfast
