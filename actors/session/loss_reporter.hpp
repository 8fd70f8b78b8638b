#pragma once

#include "actors/session/locked_record.hpp"
#include "actors/session/session_context.hpp"

namespace holdfast {

/// What a note says of a loss and a restore. `mode` is that of the host which tells of them.
std::string note_of_changes(const UnreportedChanges& changes, Checkpoint mode);
/// Makes the result say that the namespace was lost, reset, restored, or never kept.
void report_changes(Result& result, const UnreportedChanges& changes,
                    Checkpoint mode = Checkpoint::off);

/// Sees to it that each loss of state is reported exactly once. A loss stays in the record until a
/// caller has been handed a result that reports it, and returns there if that caller had cancelled.
/// It changes the record in memory; its callers save that.
class LossReporter {
public:
  LossReporter(const SessionContext& context, LockedRecord& record)
      : context_(context), record_(record) {}

  /// Notes whether the kernel has passed its idle limit, before a turn writes down its own time.
  void begin_turn();
  /// The kernel has answered, so it did not idle out.
  void found_alive() { past_idle_limit_.reset(); }
  /// Retires the record's kernel. That is a loss unless the kernel was closed or never held state.
  /// `ran` is about the latest cell that was sent to it.
  void record_death(const Death& found, Ran ran, const std::string& cell_id);
  /// The same for a kernel that is given up because it is out of reach.
  void record_abandonment(Ran ran, const std::string& cell_id);
  /// Takes the changes out of the record. `calls` were handed a result that reports them.
  void mark_reported(const UnreportedChanges& changes, std::vector<CallId> calls);
  /// Whether a result has told of stale variables since this was last asked.
  bool take_told_stale() { return std::exchange(told_stale_, false); }

  /// For a cancel that crossed the call's answer, which its caller therefore throws away. Returns
  /// the changes in that answer, unless another caller has them too.
  std::optional<UnreportedChanges> take_back(CallId call);
  /// Needs the lock.
  void put_back(const UnreportedChanges& changes);
  /// For a close, after which nothing can be taken back.
  void forget() { latest_ = {}; }

private:
  struct Report {
    UnreportedChanges changes;
    std::vector<CallId> calls;
  };

  [[nodiscard]] Death explained(Death death) const;
  void record_loss(Cause cause, std::string what_happened);

  const SessionContext& context_;
  LockedRecord& record_;
  Report latest_;
  std::optional<KernelAddress> past_idle_limit_;
  bool told_stale_ = false;
};

} // namespace holdfast
