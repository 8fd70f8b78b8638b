#include "protocol/backends/backend_spec.hpp"
#include "protocol/backends/shell_words.hpp"
#include "protocol/backends/ssh.hpp"
#include "protocol/schema/owner.hpp"

#include <algorithm>

namespace holdfast {
namespace {

void check_cmd_prefix(std::string_view prefix) {
  if (const auto words = split_words(prefix); words.empty() || words.front().empty()) {
    throw UsageError("the command is missing, as in cmd:kubectl exec -i pod --");
  }
}

Argv cmd_command(const BackendAddress& backend, std::string_view python) {
  return joined(split_words(backend_name(backend)), runner_argv(python));
}

// Many prefixes run ssh. Its words give the reason, but they prove nothing: the prefix may have run
// the command before that ssh failed.
std::optional<TransportRefusal> cmd_refusal(const CommandExit& exit, std::string_view /*printed*/) {
  auto refusal = ssh_refusal(exit);
  if (refusal) {
    refusal->never_connected = false;
  }
  return refusal;
}

bool is_interactive_docker_exec(const Argv& words) {
  const auto docker = std::ranges::find_if(
      words, [](std::string_view word) { return word == "docker" || word.ends_with("/docker"); });
  return std::any_of(std::find(docker, words.end(), "exec"), words.end(), [](const auto& word) {
    return word == "--interactive" || word == "--interactive=true" || word.starts_with("-i");
  });
}

// Some prefixes, such as `kubectl exec`, exit with 0 when they lose their connection. So does a
// Python whose prefix gave it no input, which `docker exec -i` is known to pass on.
ZeroExit cmd_zero_exit(const BackendAddress& backend) {
  return is_interactive_docker_exec(split_words(backend_name(backend))) ? ZeroExit::link_dropped
                                                                        : ZeroExit::ambiguous;
}

} // namespace

BackendSpec cmd_backend() {
  return {.kind = BackendKind::cmd,
          .prefix = "cmd:",
          .syntax = "cmd:PREFIX",
          .check_name = check_cmd_prefix,
          .command = cmd_command,
          .traits = {.may_charge_for_commands = true},
          .refusal = cmd_refusal,
          .zero_exit = cmd_zero_exit,
          .advice = "the prefix must run the command that is appended to it, and pass stdin and "
                    "stdout through without a terminal. If it is slow, raise --connect-timeout."};
}

} // namespace holdfast
