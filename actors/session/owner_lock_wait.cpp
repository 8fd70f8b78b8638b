#include "actors/session/owner_lock_wait.hpp"

#include "protocol/base/limits.hpp"

#include <algorithm>
#include <utility>

namespace holdfast {

Duration close_budget(const Settings& settings) {
  return settings.connect_timeout + limits::orderly_end + limits::last_attempt;
}

OwnerLockWait::OwnerLockWait(Time turn_began, Time now, Duration extra)
    : turn_began_(turn_began), began_(now), deadline_(now + limits::lock_handover + extra) {}

void OwnerLockWait::allow_for(const Record& holder, Time now, WallTime date) {
  if (std::exchange(holder_last_used_, holder.last_used) != holder.last_used) {
    holder_seen_at_ = now;
  }
  // The holder's whole budget, counted on this host's clock, bounds the wait if the date jumps.
  const WallTime until = std::max(holder.busy_until, holder.last_used) + limits::lock_handover;
  const auto watched = std::chrono::floor<std::chrono::milliseconds>(now - holder_seen_at_);
  const auto left = until - std::max(date, holder.last_used + watched);
  deadline_ = now + std::clamp<std::chrono::milliseconds>(left, {}, limits::lock_handover);
}

bool OwnerLockWait::close_may_last(Time now, const Settings& settings) const {
  return now < began_ + close_budget(settings) + limits::lock_handover;
}

void OwnerLockWait::pause(Time now) {
  retry_at_ = now + std::clamp<Duration>((now - turn_began_) / 8, limits::shortest_lock_pause,
                                         limits::longest_lock_pause);
}

} // namespace holdfast
