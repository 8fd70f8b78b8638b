#include "protocol/backends/backend_spec.hpp"

#include <array>

namespace holdfast {
namespace {

// actors/platform/modal/bridge.py prints these.
constexpr auto modal_refusals = std::to_array<KnownWords>({
    {"Modal did not start the command", Outlook::passing},
    // A sandbox that has just been scheduled may take minutes to start.
    {"no connection to the sandbox at ", Outlook::passing},
    {"no connection to Modal's service at ", Outlook::lasting},
    {"Modal refused the credentials", Outlook::permanent},
    {"Modal rejected the request", Outlook::permanent},
    {"the modal package can't be imported", Outlook::permanent},
    {"Modal has no such sandbox", Outlook::machine_gone},
    {"the sandbox has finished: ", Outlook::machine_gone},
});

std::optional<TransportRefusal> modal_refusal(const CommandExit& /*exit*/,
                                              std::string_view printed) {
  // The bridge says this once the command may have started, and goes on to quote Modal's error.
  if (contains(printed, "Modal's connection failed")) {
    return std::nullopt;
  }
  return find_refusal({modal_refusals}, printed);
}

} // namespace

/// Commands go through Modal's Python SDK: see actors/platform/modal/.
BackendSpec modal_backend() {
  return {.kind = BackendKind::modal,
          .prefix = "modal://",
          .syntax = "modal://SANDBOX_ID",
          .check_name = [](std::string_view name) { check_plain_name("sandbox id", name, "_-"); },
          .traits = {.may_charge_for_commands = true},
          .refusal = modal_refusal,
          .advice = "check that the sandbox is running, that the 'modal' package is installed, and "
                    "that its credentials are set."};
}

} // namespace holdfast
