#pragma once

#include "actors/session/kernel_actors.hpp"

#include <map>

namespace holdfast {

/// Makes a request to stop a cell. With `force`, the cell's kernel is killed at once.
InterruptCell new_interrupt(const SessionContext& context, bool force);

/// Brings interrupts to cells that no turn of this session follows, each by a kernel actor of its
/// own. It takes no lock, because the host that has the lock may be waiting for that very cell.
class AsideInterrupts {
public:
  /// Told whether a running cell was found.
  using Done = std::function<void(bool)>;

  AsideInterrupts(const SessionContext& context, LockedRecord& record, KernelActors& kernels)
      : context_(context), record_(record), kernels_(kernels) {}

  /// `give_up` bounds the reading of the record.
  void send(InterruptCell interrupt, Time give_up, Done done);
  void on_ended(const InterruptEnded& end);
  /// Tells its actors to leave.
  void leave() const;

private:
  const SessionContext& context_;
  LockedRecord& record_;
  KernelActors& kernels_;
  std::map<KernelId, Done> under_way_;
};

} // namespace holdfast
