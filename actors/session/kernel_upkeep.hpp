#pragma once

#include "actors/session/call_queue.hpp"
#include "actors/session/kernel_actors.hpp"
#include "actors/session/kernel_slot.hpp"
#include "actors/session/loss_reporter.hpp"
#include "actors/session/usage_times.hpp"

#include <map>

namespace holdfast {

/// Whether nothing is left of the kernels that a disposal was for.
bool is_cleared_away(const DisposalOutcome& outcome);

/// What a session does about its kernels outside turns: it records idle deaths and evictions, and
/// clears retired kernels away in the background.
class KernelUpkeep {
public:
  KernelUpkeep(const SessionContext& context, LockedRecord& record, const CallQueue& queue,
               KernelSlot& slot, KernelActors& kernels, const UsageTimes& usage,
               LossReporter& losses)
      : context_(context), record_(record), queue_(queue), slot_(slot), kernels_(kernels),
        usage_(usage), losses_(losses) {}

  /// These two are called only between turns.
  void on_idle_death(const Death& death);
  void evict();

  /// Best effort: what is not cleared away stays in the record for the next start or close.
  void dispose_retired();
  /// The record forgets the disposal's kernels only if this comes `between_turns`.
  void on_disposal_ended(const DisposalEnded& end, bool between_turns);
  /// Tells its actors to leave.
  void leave() const;

private:
  void change_record(std::function<void()> change, std::function<void(bool changed)> then);
  void lose_kernel(const Death& death, Ran ran);
  void release_kernel(bool dispose);

  const SessionContext& context_;
  LockedRecord& record_;
  const CallQueue& queue_;
  KernelSlot& slot_;
  KernelActors& kernels_;
  const UsageTimes& usage_;
  LossReporter& losses_;
  /// The kernels that each background actor is clearing away.
  std::map<KernelId, std::vector<KernelAddress>> disposals_;
};

} // namespace holdfast
