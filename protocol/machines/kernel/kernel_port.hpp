#pragma once

#include "protocol/machines/messages.hpp"

namespace holdfast {

/// What one kernel actor is for. It does not change.
struct KernelPlan {
  enum class Kind { lasting, throwaway };

  KernelId id;
  Target target;
  Wire wire = Wire::stream;
  std::string python;
  /// Empty for a kernel that has yet to be started.
  std::optional<KernelAddress> address;
  Duration connect_timeout{};
  Duration reconnect_grace{};
  Kind kind = Kind::lasting;
};

/// The effects of a kernel's state machine.
class KernelPort {
public:
  virtual ~KernelPort() = default;

  virtual CommandId launch_command(CommandInput input, Patience patience) = 0;
  virtual void write(CommandId command, std::string bytes) = 0;
  /// With `distrust`, later commands avoid its connection.
  virtual void drop(CommandId command, bool distrust) = 0;

  virtual void tell_session(ToSession message) = 0;
  virtual void arm_poller(Authority authority) = 0;
  virtual void tell_poller(ToPoller message) = 0;
};

} // namespace holdfast
