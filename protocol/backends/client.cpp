#include "protocol/backends/backend_spec.hpp"
#include "protocol/schema/owner.hpp"

namespace holdfast {
namespace {

// The name never reaches a command line, so any text will do.
void check_client_name(std::string_view name) {
  if (name.empty()) {
    throw UsageError("the name after ':' is missing");
  }
}

} // namespace

/// The caller runs the commands: see actors/platform/process/client_process.cpp. `doctor` has no
/// caller and refuses this backend, so it needs no advice.
BackendSpec client_backend() {
  return {.kind = BackendKind::client,
          .prefix = "client:",
          .bare_address = "client",
          .syntax = "client[:NAME]",
          .check_name = check_client_name,
          .traits = {.run_by_caller = true},
          .unexplained_exit = Outlook::passing,
          .zero_exit = [](const BackendAddress& /*backend*/) { return ZeroExit::link_dropped; }};
}

} // namespace holdfast
