#include "protocol/backends/backend_spec.hpp"

namespace holdfast {
namespace {

// Python is started directly, unless its path has a `~` that only a shell can expand.
Argv local_command(const BackendAddress& /*backend*/, std::string_view python) {
  return home_prefix(python).empty() ? Argv{std::string(python), "-c", runner_bootstrap}
                                     : runner_argv(python);
}

} // namespace

BackendSpec local_backend() {
  return {.kind = BackendKind::local,
          .bare_address = "local",
          .syntax = "local",
          .command = local_command,
          .traits = {.remote = false, .passes_all_bytes = true},
          .advice = "check that 'sh' is on PATH and that this machine can start processes. If it "
                    "is overloaded, raise --connect-timeout."};
}

} // namespace holdfast
