#pragma once

#include "protocol/backends/command_line.hpp"
#include "protocol/backends/refusal.hpp"

namespace holdfast {

/// The setting or variable that changes which machine an address means.
enum class AddressContext { none, ssh_config, docker_host };

/// What it means when a command exits with 0 before the runner has answered.
enum class ZeroExit {
  /// Python ended by itself.
  interpreter_ended,
  /// The program exits with 0 when it loses its connection.
  link_dropped,
  /// It could be either of those, and only another attempt can tell.
  ambiguous,
};

/// All that is particular to one backend. docs/development.md shows how to add one.
struct BackendSpec {
  BackendKind kind;

  // Its addresses.

  /// What comes before the name, such as `ssh://`. Empty if the backend takes no name.
  std::string_view prefix;
  /// A whole address that has no name, such as `local`. Empty if the backend needs a name.
  std::string_view bare_address;
  /// The form that help and error messages show.
  std::string_view syntax;
  /// Throws `UsageError` if what follows the prefix is not valid.
  void (*check_name)(std::string_view name) = nullptr;
  bool allows_trailing_slash = false;
  AddressContext context = AddressContext::none;

  // Its commands.

  /// The command line that starts the runner there. It must pass stdin and stdout on unchanged.
  /// Null if the platform hands `runner_argv` to something other than a program.
  Argv (*command)(const BackendAddress& backend, std::string_view python) = nullptr;
  /// For a backend that needs more than one run of its tools: the shell script that drives them,
  /// here or on the host that `via` names. See tool_script.hpp.
  std::string_view (*script)() = nullptr;
  BackendTraits traits;

  // Its failures.

  /// Looks for words that the program prints only if it did not start the command. `printed` is
  /// its stdout and stderr together. Null if it has no such words.
  std::optional<TransportRefusal> (*refusal)(const CommandExit& exit,
                                             std::string_view printed) = nullptr;
  /// The outlook when the program exits by itself, before the far shell has started, with none of
  /// those words.
  Outlook unexplained_exit = Outlook::lasting;
  /// Null stands for `ZeroExit::interpreter_ended`.
  ZeroExit (*zero_exit)(const BackendAddress& backend) = nullptr;
  /// What `holdfast doctor` prints after "To fix:" if it can't reach the backend.
  std::string_view advice;
};

/// Every backend, in the order in which help lists them.
std::span<const BackendSpec> backend_table();
const BackendSpec& spec_of(const BackendAddress& backend);

/// Throws `UsageError` unless `name` is made of letters, digits and `punctuation`, and does not
/// begin with a dash. Such a name can't pass for an option, nor mean anything to a shell. `what` is
/// for the message: "host".
void check_plain_name(const std::string& what, std::string_view name, std::string_view punctuation);

} // namespace holdfast
