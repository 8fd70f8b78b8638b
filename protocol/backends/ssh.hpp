#pragma once

#include "protocol/backends/command_line.hpp"
#include "protocol/backends/refusal.hpp"

#include <array>

// The parts of the ssh backend that its connection pool needs, and the backends that may run ssh.
namespace holdfast {

/// The exit code with which ssh reports a failure of its own.
inline constexpr int ssh_failure_code = 255;

/// What ssh prints when it and the server will not accept each other.
inline constexpr auto ssh_denials = std::to_array<KnownWords>({
    {"Permission denied (", Outlook::permanent},
    {"Host key verification failed", Outlook::permanent},
    {"Unable to negotiate with", Outlook::permanent},
});

/// `ssh` with `options`, up to and including the host. The first value of an option wins.
Argv ssh_argv(const BackendAddress& backend, const Argv& options);

/// The same, followed by the command that starts the runner.
Argv ssh_runner_argv(const BackendAddress& backend, std::string_view python, const Argv& options);

/// Why an ssh that carried a command could not connect or log in. Empty for any other failure,
/// since the command may then have started.
std::optional<TransportRefusal> ssh_refusal(const CommandExit& exit);

/// Why an ssh that only logs in has failed, from its stderr at `LogLevel=DEBUG1`.
TransportRefusal ssh_login_refusal(std::string_view errors);

} // namespace holdfast
