#pragma once

#include "actors/session/locked_record.hpp"

namespace holdfast {

/// When the session was last used, and until when it may be busy. Other hosts read both as dates in
/// the record. This host goes by `boot_time`, because the date can jump.
class UsageTimes {
public:
  UsageTimes(const Services& services, LockedRecord& record)
      : services_(services), record_(record) {}

  void mark_busy_until(Time deadline);
  /// Writes the same dates into a draft of the record, and changes nothing else.
  void date_draft(Record& draft, Time deadline) const;
  /// A call has ended. The session stays busy only if that left a cell pending.
  void mark_used();

  /// Whether a cell is pending and its deadline has yet to pass.
  [[nodiscard]] bool cell_may_be_running() const;
  [[nodiscard]] Duration idle_for() const { return services_.boot_time() - last_used_; }

private:
  const Services& services_;
  LockedRecord& record_;
  Time last_used_;
  Time busy_until_;
};

} // namespace holdfast
