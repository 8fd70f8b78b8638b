#pragma once

#include "actors/common/store_jobs.hpp"
#include "protocol/messages/to_poller.hpp"
#include "protocol/messages/to_session.hpp"

namespace holdfast {

/// What a kernel actor is given when it is spawned.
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
  /// Chooses between `KernelMachine` and `ThrowawayMachine`.
  Kind kind = Kind::lasting;
  std::string engine;
  /// The names in `pass_env` whose values only the backend has.
  std::vector<std::string> far_secret_names;
};

/// The effects of a kernel's state machine.
class KernelPort : public StorePort {
public:
  virtual CommandId launch_command(CommandInput input, Patience patience) = 0;
  virtual void write(CommandId command, std::string bytes, bool asks_for_pong) = 0;
  /// With `distrust`, later commands avoid its connection.
  virtual void drop(CommandId command, bool distrust) = 0;

  virtual void tell_session(ToSession message) = 0;
  virtual void arm_poller(Authority authority) = 0;
  virtual void tell_poller(ToPoller message) = 0;
};

} // namespace holdfast
