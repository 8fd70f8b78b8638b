#include "protocol/backends/backend_spec.hpp"
#include "protocol/backends/tool_script.hpp"

namespace holdfast {

BackendSpec docker_run_backend() {
  return {.kind = BackendKind::docker_run,
          .prefix = "docker-run://",
          .syntax = "docker-run://IMAGE",
          .check_name = [](std::string_view name) { check_plain_name("image", name, "_./:@-"); },
          .context = AddressContext::docker_host,
          .script = [] { return embedded_script("docker_run.sh"); },
          .traits = {.passes_all_bytes = true, .makes_machines = true},
          .unexplained_exit = Outlook::passing,
          .zero_exit = [](const BackendAddress& /*backend*/) { return ZeroExit::link_dropped; },
          .advice = "make 'docker run' work."};
}

} // namespace holdfast
