#pragma once

#include "protocol/backends/backend_address.hpp"
#include "protocol/schema/result.hpp"

#include <string>

namespace holdfast {

/// How a command ended, as the transport tells it.
struct CommandExit {
  /// The exit code, or 128 plus a signal.
  int code = 0;
  /// False if the transport's own program could not be started here; `errors` says why.
  bool launched = true;
  /// The end of its stderr.
  std::string errors;
  /// This is how ssh's login ended, before the command could start.
  bool during_login = false;
};

/// Why a command ended without the answer that it was started for.
struct TransportFailure {
  enum class Outlook {
    /// A drop, a throttled handshake, a lost reply: try again.
    passing,
    /// A closed port, a stopped container, a broken interpreter: worth waiting for only if a kernel
    /// is there.
    lasting,
    /// A wrong key, a missing `ssh`: waiting won't help.
    permanent,
    /// The container was removed or the sandbox finished, and its kernels with it.
    machine_gone,
  };

  /// `unreachable`, `pending`, `no_python` or `start_failed`.
  ErrorCode code = ErrorCode::unreachable;
  Outlook outlook = Outlook::passing;
  /// Proof that the runner never read this command's input. Never true for `client`.
  bool never_connected = false;
  /// One or two short lines that quote the transport or the interpreter. Not yet masked.
  std::string message;
  /// With `machine_gone`: why it went.
  Cause cause = Cause::removed;
};

/// `noise` is the start of stdout outside frames; `spoke` says whether any frame arrived.
TransportFailure classify_failure(const BackendAddress& backend, std::string_view python,
                                  const CommandExit& exit, std::string_view noise, bool spoke);

} // namespace holdfast
