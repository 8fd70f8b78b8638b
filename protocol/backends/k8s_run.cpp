#include "protocol/backends/backend_spec.hpp"
#include "protocol/backends/k8s.hpp"
#include "protocol/backends/tool_script.hpp"

namespace holdfast {
namespace {

constexpr std::string_view k8s_run_syntax = "k8s-run://NAMESPACE/IMAGE";

void check_k8s_run_name(std::string_view name) {
  // A registry's host in the namespace's place means that the namespace was left out.
  const std::string_view first = name.substr(0, name.find('/'));
  const bool is_registry = first.find_first_of(".:") != std::string_view::npos;
  check_plain_name("image", after_namespace(is_registry ? first : name, k8s_run_syntax), "_./:@-");
}

std::string_view k8s_run_script() {
  static const auto text =
      std::string(embedded_script("kubectl.sh")).append(embedded_script("k8s_run.sh"));
  return text;
}

} // namespace

BackendSpec k8s_run_backend() {
  return {.kind = BackendKind::k8s_run,
          .prefix = "k8s-run://",
          .syntax = k8s_run_syntax,
          .check_name = check_k8s_run_name,
          .script = k8s_run_script,
          .traits = {.passes_all_bytes = true, .makes_machines = true},
          .unexplained_exit = Outlook::passing,
          .zero_exit = [](const BackendAddress& /*backend*/) { return ZeroExit::link_dropped; },
          .advice = "make 'kubectl run -n NAMESPACE test --image=IMAGE' work: check the image's "
                    "name, the namespace's quota, KUBECONFIG, and your rights to get, create and "
                    "delete pods and to create pods/exec."};
}

} // namespace holdfast
