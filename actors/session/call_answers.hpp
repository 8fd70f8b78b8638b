#pragma once

#include "actors/session/loss_reporter.hpp"
#include "actors/session/queued_call.hpp"

namespace holdfast {

/// Hands results to callers. It keeps the latest result for `wait`, and what orphans printed until
/// a caller has that. Where a method takes a `cell`, null stands for a `wait`. `give_up` bounds the
/// save that follows a report of changes.
class CallAnswers {
public:
  CallAnswers(const SessionContext& context, LockedRecord& record, LossReporter& losses)
      : context_(context), record_(record), losses_(losses) {}

  /// The result of a call for which nothing has happened yet.
  [[nodiscard]] Result blank(const Execute* cell) const;

  /// Fails a call that never had its turn.
  void turn_away(const QueuedCall& call, ErrorCode code, std::string_view message);
  /// Fails a call that never had its turn, because of a cancel or a close.
  void call_off(const QueuedCall& call, std::string_view reason);
  /// The answer names a loss that is still to be reported, and leaves it so.
  void end_operation(CallId call, std::optional<OperationFailure> failure);
  /// Answers `running`. Once the cell has started, that answer reports the record's changes.
  void say_running(Result so_far, bool started, const Waiters& waiters, Time give_up);
  /// Gives a turn's result to its callers. With `keep`, a later `wait` gets it again.
  void hand_over(Result result, bool keep, const UnreportedChanges& changes, const Waiters& waiters,
                 Time give_up);

  /// Whether the kept result is that of the record's latest cell.
  [[nodiscard]] bool can_repeat() const;
  void repeat(const Waiters& waiters, Time give_up);

  void keep_orphan_output(const Result& printed);
  void add_orphan_output(Result& result) const;
  /// For a close, which ends the history that all this belongs to.
  void forget();

private:
  struct Kept {
    Result result;
    /// The record's cell id at the time. Another one there means that a later cell has run.
    std::string latest_cell;
    /// The changes that it was to report, for as long as no caller has been handed them.
    UnreportedChanges unreported;
  };

  struct OrphanOutput {
    std::string text;
    std::uint64_t masked = 0;
  };

  [[nodiscard]] bool loaded_since_kept() const;
  /// Returns the calls that took the result, which leaves out those that had been cancelled.
  std::vector<CallId> deliver(const Result& result, const Waiters& waiters);
  void deliver_final(const Result& result, const UnreportedChanges& changes, const Waiters& waiters,
                     Time give_up);
  void mark_reported(const UnreportedChanges& changes, std::vector<CallId> calls, Time give_up);

  const SessionContext& context_;
  LockedRecord& record_;
  LossReporter& losses_;
  std::optional<Kept> kept_;
  OrphanOutput orphan_output_;
};

} // namespace holdfast
