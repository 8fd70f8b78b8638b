#pragma once

#include <string>
#include <string_view>

namespace holdfast {

enum class BackendKind { local, ssh, docker, modal, cmd, client };

/// A machine, and all that decides how it is reached. Equal addresses share kernels.
struct BackendAddress {
  BackendKind kind = BackendKind::local;
  /// As the user writes it: `local`, `ssh://me@box:22`, `cmd:kubectl exec -i pod --`.
  std::string uri = "local";
  /// The absolute path of `--ssh-config` for ssh, `DOCKER_HOST` for Docker; else empty.
  std::string context;

  friend auto operator<=>(const BackendAddress&, const BackendAddress&) = default;
};

/// Checks `uri`, and keeps whichever of `ssh_config` and `docker_host` applies to it.
/// Throws `UsageError`.
BackendAddress parse_backend(std::string_view uri, std::string_view ssh_config = {},
                             std::string_view docker_host = {});

/// What follows `ssh://`, `docker://`, `modal://`, `cmd:` or `client:`; empty if nothing does.
std::string_view backend_name(const BackendAddress& backend);

/// The parts of an `ssh://` address. An empty one is left to the user's ssh config.
struct SshDestination {
  std::string user;
  /// An IPv6 address has no brackets.
  std::string host;
  std::string port;
};

/// Reads `[USER@]HOST[:PORT]`. Throws `UsageError`.
SshDestination parse_ssh_destination(std::string_view text);

} // namespace holdfast
