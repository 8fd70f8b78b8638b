#pragma once

#include "protocol/messages/to_kernel.hpp"

#include <functional>
#include <variant>

// A backend's inbox.
namespace holdfast {

// From a kernel to its backend.

struct LaunchCommand {
  CommandId command;
  Owner owner;
  std::string python;
  std::string engine;
  Wire wire = Wire::stream;
  CommandInput input;
  Patience patience;
  /// Sends to the kernel whose command it is.
  std::function<void(ToKernel)> tell_kernel;
};

struct WriteBytes {
  CommandId command;
  std::string bytes;
  bool asks_for_pong = false;
};

/// Ends a command. The kernel gets no further message about it.
struct DropCommand {
  CommandId command;
  /// Later commands must avoid its connection.
  bool distrust = false;
  /// Its actor has failed and can't say, so the connection is avoided if it has not answered.
  bool owner_failed = false;
};

// From the world.

/// Without `bytes`, the transport is receiving something that it can't pass on until it is whole.
struct CommandPrinted {
  CommandId command;
  std::string bytes;
};

struct CommandExited {
  CommandId command;
  CommandExit exit;
};

/// `Leave` comes from the host, once no session uses the backend.
using ToBackend = std::variant<CommandPrinted, WriteBytes, LaunchCommand, CommandExited,
                               DropCommand, Tick, Leave>;

} // namespace holdfast
