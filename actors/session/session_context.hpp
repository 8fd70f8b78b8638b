#pragma once

#include "actors/common/machine.hpp"
#include "actors/session/secret_mask.hpp"
#include "actors/session/session_port.hpp"

namespace holdfast {

/// Whom a session serves, and its ways to the outside. Every part of the session may use these.
struct SessionContext {
  Services& services;
  SessionPort& port;
  const Settings& settings;
  const SessionId id;
  const Target target;
  const HistoryWriter history{services, "session", target.owner.name()};
  SecretMask mask{settings};

  [[nodiscard]] Time now() const { return services.now(); }
  [[nodiscard]] Wire wire() const {
    return traits_of(target.backend).run_by_caller ? Wire::files
                                                   : settings.wire.value_or(Wire::stream);
  }
  /// When a command or a store job that starts at this moment is given up.
  [[nodiscard]] Time after_connect_timeout() const { return now() + settings.connect_timeout; }

  /// Warns the operator, naming the session.
  void warn(const std::string& message) const {
    services.warn(mask.clean("session " + history.owner() + ": " + message));
  }
};

} // namespace holdfast
