#pragma once

#include "actors/session/locked_record.hpp"
#include "protocol/schema/settings.hpp"

namespace holdfast {

/// The longest that a close holds the lock to kill kernels with one interpreter.
Duration close_budget(const Settings& settings);

/// One turn's wait for the owner's lock, which another host may hold: when to try again, and when
/// to give up. The attempts themselves are `LockedRecord::try_lock`.
class OwnerLockWait {
public:
  /// The turn may have begun before `now`, with a wait for a slot. The wait lasts for at least
  /// `limits::lock_handover` plus `extra`.
  OwnerLockWait(Time turn_began, Time now, Duration extra = {});

  [[nodiscard]] bool overdue(Time now) const { return now >= deadline_; }
  /// Moves the deadline on for as long as the holder's record says that the holder may be busy.
  void allow_for(const Record& holder, Time now, WallTime date);
  /// Whether a close that was under way when the wait began may still hold the lock.
  [[nodiscard]] bool close_may_last(Time now, const Settings& settings) const;

  /// Sets the time of the next attempt. Pauses grow with the time that the turn has waited.
  void pause(Time now);
  /// Empty until an attempt has found the lock taken.
  [[nodiscard]] std::optional<Time> retry_at() const { return retry_at_; }
  /// How long the turn had waited for a slot before this.
  [[nodiscard]] Duration slot_wait() const { return began_ - turn_began_; }

private:
  Time turn_began_;
  Time began_;
  Time deadline_;
  std::optional<Time> retry_at_;
  /// The holder's `last_used`, and when this host first saw that value.
  WallTime holder_last_used_;
  Time holder_seen_at_;
};

} // namespace holdfast
