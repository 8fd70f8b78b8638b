#include "protocol/backends/k8s.hpp"

#include "protocol/backends/backend_spec.hpp"
#include "protocol/backends/tool_script.hpp"

#include <algorithm>

namespace holdfast {
namespace {

constexpr std::string_view k8s_syntax = "k8s://NAMESPACE/POD[/CONTAINER]";

void check_k8s_word(const std::string& what, std::string_view word, std::string_view punctuation) {
  check_plain_name(what, word, punctuation);
  if (std::ranges::any_of(word, [](char letter) { return letter >= 'A' && letter <= 'Z'; })) {
    throw UsageError("the " + what + " can't hold capital letters");
  }
  if (word.front() == '.') {
    throw UsageError("the " + what + " can't begin with '.'");
  }
}

void check_k8s_name(std::string_view name) {
  const std::string_view rest = after_namespace(name, k8s_syntax);
  if (std::ranges::count(rest, '/') > 1) {
    throw UsageError("it has too many parts: use " + std::string(k8s_syntax));
  }
  const auto slash = rest.find('/');
  check_k8s_word("pod", rest.substr(0, slash), ".-");
  if (slash != std::string_view::npos) {
    check_k8s_word("container", rest.substr(slash + 1), "-");
  }
}

std::string_view k8s_script() {
  static const auto text =
      std::string(embedded_script("kubectl.sh")).append(embedded_script("k8s.sh"));
  return text;
}

} // namespace

std::string_view after_namespace(std::string_view name, std::string_view syntax) {
  const auto slash = name.find('/');
  if (slash == std::string_view::npos) {
    throw UsageError("it needs a namespace, such as 'default': use " + std::string(syntax));
  }
  check_k8s_word("namespace", name.substr(0, slash), "-");
  return name.substr(slash + 1);
}

BackendSpec k8s_backend() {
  return {.kind = BackendKind::k8s,
          .prefix = "k8s://",
          .syntax = k8s_syntax,
          .check_name = check_k8s_name,
          .script = k8s_script,
          .traits = {.passes_all_bytes = true},
          .unexplained_exit = Outlook::passing,
          // `kubectl exec` exits with 0, and says nothing, if the kubelet dies.
          .zero_exit = [](const BackendAddress& /*backend*/) { return ZeroExit::link_dropped; },
          .advice = "make 'kubectl exec -n NAMESPACE POD -- true' work: check the pod's state, "
                    "KUBECONFIG, and your rights to get pods and to create pods/exec."};
}

} // namespace holdfast
