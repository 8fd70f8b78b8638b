#pragma once

#include <string>
#include <string_view>

namespace holdfast {

/// Each has a file in this folder, and a row in backend_table.cpp.
enum class BackendKind { local, ssh, docker, k8s, docker_run, k8s_run, slurm, modal, cmd, client };

/// A machine, and all that decides how it is reached. Equal addresses share kernels.
struct BackendAddress {
  BackendKind kind = BackendKind::local;
  /// As the user writes it: `local`, `ssh://me@box:22`, `cmd:kubectl exec -i pod --`.
  std::string uri = "local";
  /// The absolute path of `--ssh-config` for ssh and with `via`, else `DOCKER_HOST` for Docker.
  std::string context;
  /// The ssh address of the host that runs the backend's tools. Empty if they run here.
  std::string via;

  friend auto operator<=>(const BackendAddress&, const BackendAddress&) = default;
};

/// What the actors and front ends need to know about a backend. The defaults suit one that is
/// reached by running a program of the user's, such as `docker exec`.
struct BackendTraits {
  /// False if kernels run on the host's own machine, and so see its files.
  bool remote = true;
  /// The caller runs each command for the host, perhaps more than once, and gives back all of its
  /// output at the end. So there is no stream, and no proof that a command never started.
  bool run_by_caller = false;
  /// Commands share one connection, so when one of them stalls the others have stalled too.
  bool shares_connection = false;
  /// Stdin and stdout pass every byte unchanged, so a transfer needs no base64.
  bool passes_all_bytes = false;
  /// Holdfast makes a machine for each session, and another when that one has gone.
  bool makes_machines = false;
  /// An open command may keep a paid machine awake, so an idle link is let go.
  bool may_charge_for_commands = false;
};

/// What a command does about the session's machine, on a backend that makes machines.
enum class MachineUse {
  /// Runs the runner there, and fails with `Outlook::machine_gone` if there is none.
  existing,
  /// Makes it first, unless it is there already.
  make,
  /// Removes it and runs nothing, so `Outlook::machine_gone` is this command's success.
  remove,
};

const BackendTraits& traits_of(const BackendAddress& backend);
/// The backend of `via`, which must not be empty.
BackendAddress via_backend(const BackendAddress& backend);

/// Checks `uri`, and keeps whichever of `ssh_config`, `docker_host` and `via` apply to it.
/// Throws `UsageError`.
BackendAddress parse_backend(std::string_view uri, std::string_view ssh_config = {},
                             std::string_view docker_host = {}, std::string_view via = {});

/// The address without its prefix: `me@box` for `ssh://me@box`. Empty for `local` and `client`.
std::string_view backend_name(const BackendAddress& backend);

/// Every form of address, for help and error messages: "local, ssh://... or client[:NAME]".
std::string backend_syntaxes();

/// The help text of the `backend` setting, which lists those forms.
std::string_view backend_help();

} // namespace holdfast
