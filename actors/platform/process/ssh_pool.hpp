#pragma once

#include "actors/platform/process/kept_master.hpp"
#include "actors/platform/process/reaper.hpp"
#include "actors/platform/process/ssh_keeping.hpp"
#include "actors/runtime/world.hpp"

#include <list>
#include <map>

namespace holdfast {

/// Runs ssh commands over shared connections, as a new one takes twenty times as long as a command.
/// When those to a machine are full or distrusted it tries the user's own master, then one that an
/// earlier host has kept, and only then logs in. It closes idle connections.
class SshPool {
public:
  SshPool(Reaper& reaper, SshKeeping keeping, std::filesystem::path state_dir);
  SshPool(const SshPool&) = delete;
  SshPool& operator=(const SshPool&) = delete;
  ~SshPool();

  std::unique_ptr<Process> start(Command command, ProcessListener listener);

private:
  struct Connection;
  class PooledCommand;

  /// What recent commands have found out about one machine.
  struct RecentOutcomes {
    /// The socket of the user's own master, once that has served a command.
    std::string users_socket;
    /// The latest login that failed for a permanent reason, such as a wrong key.
    std::optional<CommandExit> refusal;
    Time expiry;
  };

  RecentOutcomes& recent_outcomes(const BackendAddress& backend);
  Connection* connection_with_room(const BackendAddress& backend);
  /// Empty if this host shares no connections. `settings` is what `ssh -G` prints.
  [[nodiscard]] std::optional<KeptMaster::Terms> keeping_terms(const BackendAddress& backend,
                                                               std::string_view settings) const;
  Connection* adopt(const BackendAddress& backend, const KeptMaster::Terms& terms);
  Connection& connect(const BackendAddress& backend, std::optional<KeptMaster::Terms> terms);
  Connection& add_connection(const BackendAddress& backend);
  static void check_received(Connection& connection);
  void state_changed(Connection& connection);
  void distrust(Connection& connection);
  void schedule_close(Connection& connection);
  void remove(const Connection& connection);

  Reaper& reaper_;
  SshKeeping keeping_;
  std::filesystem::path state_dir_;
  std::list<Connection> connections_;
  std::map<BackendAddress, RecentOutcomes> recent_outcomes_;
};

} // namespace holdfast
