#include "protocol/backends/backend_spec.hpp"
#include "protocol/backends/tool_script.hpp"

namespace holdfast {

BackendSpec k8s_run_backend() {
  return {.kind = BackendKind::k8s_run,
          .prefix = "k8s-run://",
          .syntax = "k8s-run://NAMESPACE/IMAGE",
          .check_name = [](std::string_view name) { check_plain_name("image", name, "_./:@-"); },
          .script = [] { return embedded_script("k8s_run.sh"); },
          .traits = {.passes_all_bytes = true, .makes_machines = true},
          .unexplained_exit = Outlook::passing,
          .zero_exit = [](const BackendAddress& /*backend*/) { return ZeroExit::link_dropped; },
          .advice = "make 'kubectl run' work."};
}

} // namespace holdfast
