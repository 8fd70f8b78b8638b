#include "protocol/backends/backend_spec.hpp"
#include "protocol/backends/docker.hpp"
#include "protocol/backends/tool_script.hpp"

namespace holdfast {
namespace {

std::optional<TransportRefusal> docker_run_refusal(const CommandExit& exit,
                                                   std::string_view printed) {
  auto refusal = docker_refusal(exit, printed);
  // A container that has stopped is about to be removed, and the next attempt will find that.
  if (refusal && contains(refusal->reason, "is not running")) {
    refusal->outlook = Outlook::passing;
  }
  return refusal;
}

} // namespace

BackendSpec docker_run_backend() {
  return {.kind = BackendKind::docker_run,
          .prefix = "docker-run://",
          .syntax = "docker-run://IMAGE",
          .check_name = [](std::string_view name) { check_plain_name("image", name, "_./:@-"); },
          .context = AddressContext::docker_host,
          .script = [] { return embedded_script("docker_run.sh"); },
          .traits = {.passes_all_bytes = true, .makes_machines = true},
          .refusal = docker_run_refusal,
          .unexplained_exit = Outlook::passing,
          .zero_exit = [](const BackendAddress& /*backend*/) { return ZeroExit::link_dropped; },
          .advice = "make 'docker run --rm IMAGE true' work with each --machine-arg: check the "
                    "image's name, 'docker login', DOCKER_HOST and your access to the engine."};
}

} // namespace holdfast
