#pragma once

#include "actors/real/process/reaper.hpp"

#include <list>

namespace holdfast {

/// Runs ssh commands over shared connections, as a new one takes twenty times as long as a command.
/// It opens another when those to a machine are full or distrusted, and closes idle ones.
class SshPool {
public:
  explicit SshPool(Reaper& reaper);
  SshPool(const SshPool&) = delete;
  SshPool& operator=(const SshPool&) = delete;
  ~SshPool();

  std::unique_ptr<Process> start(Command command, ProcessListener listener);

private:
  struct Connection;
  class Session;

  Connection& connection_with_room(const BackendAddress& backend);
  void state_changed(Connection& connection);
  void distrust(Connection& connection);
  void review(Connection& connection);
  void remove(const Connection& connection);

  Reaper& reaper_;
  std::list<Connection> connections_;
};

} // namespace holdfast
