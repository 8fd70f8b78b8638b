#include "protocol/backends/docker.hpp"

#include "protocol/backends/backend_spec.hpp"
#include "protocol/backends/ssh.hpp"
#include "protocol/backends/tool_script.hpp"

#include <array>

namespace holdfast {
namespace {

constexpr std::string_view no_connection = "error during connect";

constexpr auto docker_refusals = std::to_array<KnownWords>({
    {"No such container", Outlook::machine_gone},
    {"is not running", Outlook::lasting},
    {"is paused", Outlook::lasting},
    {"is restarting", Outlook::passing},
    {"Cannot connect to the Docker daemon", Outlook::lasting},
    {"failed to connect to the docker API", Outlook::lasting},
    {"permission denied while trying to connect", Outlook::permanent},
    {"unable to resolve docker endpoint", Outlook::permanent},
    {"executable file not found", Outlook::permanent},
});

// What may follow `no_connection`. For an engine behind `ssh://`, Docker quotes ssh's stderr there.
constexpr auto connection_troubles = std::to_array<KnownWords>({
    {"x509: ", Outlook::permanent},
    {"remote error: tls: ", Outlook::permanent},
    {"kex_exchange_identification", Outlook::passing},
    {"Connection closed by", Outlook::passing},
    {"onnection reset by", Outlook::passing},
    {"broken pipe", Outlook::passing},
    {"server closed idle connection", Outlook::passing},
    {": EOF", Outlook::passing},
    {"unexpected EOF", Outlook::passing},
});

Argv docker_command(const BackendAddress& backend, std::string_view python) {
  return joined({"docker", "exec", "-i", std::string(backend_name(backend))}, runner_argv(python));
}

} // namespace

std::optional<TransportRefusal> docker_refusal(const CommandExit& /*exit*/,
                                               std::string_view printed) {
  if (!contains(printed, no_connection)) {
    return find_refusal({docker_refusals}, printed);
  }
  const std::string line = line_with(printed, no_connection);
  // The CLI asks about `/exec/ID` only once it has started the command.
  if (contains(line, "/exec/") && !contains(line, "/containers/")) {
    return std::nullopt;
  }
  const auto trouble = find_refusal({ssh_denials, connection_troubles}, printed);
  if (!trouble) {
    return TransportRefusal{Outlook::lasting, line};
  }
  return TransportRefusal{trouble->outlook,
                          trouble->reason == line ? line : line + "; " + trouble->reason};
}

/// The platform chooses the engine: see actors/platform/process/docker_engines.cpp.
BackendSpec docker_backend() {
  return {.kind = BackendKind::docker,
          .prefix = "docker://",
          .syntax = "docker://CONTAINER",
          .check_name =
              [](std::string_view name) { check_plain_name("container's name", name, "_.-"); },
          .allows_trailing_slash = true,
          .context = AddressContext::docker_host,
          .command = docker_command,
          .script = [] { return embedded_script("docker.sh"); },
          .traits = {.passes_all_bytes = true},
          .refusal = docker_refusal,
          .unexplained_exit = Outlook::passing,
          // `docker exec` exits with 0 if it loses its engine while the command is still running.
          .zero_exit = [](const BackendAddress& /*backend*/) { return ZeroExit::link_dropped; },
          .advice = "make 'docker exec CONTAINER true' work: start or unpause the container, and "
                    "check DOCKER_HOST and your access to the engine. For an image, write "
                    "docker-run://IMAGE."};
}

} // namespace holdfast
