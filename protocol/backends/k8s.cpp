#include "protocol/backends/backend_spec.hpp"
#include "protocol/backends/tool_script.hpp"

namespace holdfast {

BackendSpec k8s_backend() {
  return {.kind = BackendKind::k8s,
          .prefix = "k8s://",
          .syntax = "k8s://NAMESPACE/POD[/CONTAINER]",
          .check_name = [](std::string_view name) { check_plain_name("pod", name, "./-"); },
          .script = [] { return embedded_script("k8s.sh"); },
          .traits = {.passes_all_bytes = true},
          .unexplained_exit = Outlook::passing,
          .zero_exit = [](const BackendAddress& /*backend*/) { return ZeroExit::link_dropped; },
          .advice = "make 'kubectl exec' work."};
}

} // namespace holdfast
