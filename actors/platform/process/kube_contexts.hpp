#pragma once

#include "protocol/backends/backend_address.hpp"

#include <cstdint>

namespace holdfast {

/// What keeps a session on the cluster that it began on, for scripts/kubectl.sh. One of:
///
///   NAME, a newline, FILES   the context and the value of KUBECONFIG; no NAME inside a cluster
///   ask KEY                  only kubectl can tell, so the script asks it once, and notes the
///   answer
///                            under KEY on the host where it runs
std::string choose_kube_context(const BackendAddress& backend, std::uint64_t random);

} // namespace holdfast
