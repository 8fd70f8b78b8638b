#include "protocol/backends/backend_spec.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace holdfast {

// Each is defined in the file of its name.
BackendSpec local_backend();
BackendSpec ssh_backend();
BackendSpec docker_backend();
BackendSpec k8s_backend();
BackendSpec docker_run_backend();
BackendSpec k8s_run_backend();
BackendSpec slurm_backend();
BackendSpec modal_backend();
BackendSpec cmd_backend();
BackendSpec client_backend();

std::span<const BackendSpec> backend_table() {
  static const std::array table{
      local_backend(),   ssh_backend(),   docker_backend(), k8s_backend(), docker_run_backend(),
      k8s_run_backend(), slurm_backend(), modal_backend(),  cmd_backend(), client_backend(),
  };
  return table;
}

const BackendSpec& spec_of(const BackendAddress& backend) {
  const auto table = backend_table();
  const auto spec = std::ranges::find(table, backend.kind, &BackendSpec::kind);
  if (spec == table.end()) {
    throw std::logic_error("backend_table() has no row for " + backend.uri);
  }
  return *spec;
}

} // namespace holdfast
