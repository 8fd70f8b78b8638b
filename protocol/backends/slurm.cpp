#include "protocol/backends/backend_spec.hpp"
#include "protocol/backends/tool_script.hpp"

namespace holdfast {

BackendSpec slurm_backend() {
  return {.kind = BackendKind::slurm,
          .prefix = "slurm://",
          .syntax = "slurm://[PARTITION]",
          .check_name =
              [](std::string_view name) {
                if (!name.empty()) {
                  check_plain_name("partition", name, "_.,-");
                }
              },
          .script = [] { return embedded_script("slurm.sh"); },
          .traits = {.passes_all_bytes = true, .makes_machines = true},
          .unexplained_exit = Outlook::passing,
          .zero_exit = [](const BackendAddress& /*backend*/) { return ZeroExit::link_dropped; },
          .advice = "make 'sbatch --wrap true' and 'squeue' work, with the same partition and "
                    "machine_arg. From outside the cluster, add '--via ssh://LOGIN_NODE'."};
}

} // namespace holdfast
