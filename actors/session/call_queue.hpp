#pragma once

#include "actors/session/queued_call.hpp"

#include <list>

namespace holdfast {

/// The calls of one owner that wait for their turn. It answers nobody: a call that leaves early is
/// returned, for the session to answer.
class CallQueue {
public:
  /// Callers that have waited long enough, and their cell if they wait for one.
  struct Impatient {
    const Execute* cell = nullptr;
    Waiters waiters;
  };

  /// Why the cell would take the queue past a limit. Empty if there is room.
  [[nodiscard]] std::optional<std::string> refusal(const CellRequest& request) const;
  [[nodiscard]] bool full() const;

  void push(QueuedCall call) { calls_.push_back(std::move(call)); }
  /// Goes first, so that the next result reports the changes.
  void push_put_back(UnreportedChanges changes);
  /// Queues a close. Returns the calls that it displaces: all but earlier closes.
  std::list<QueuedCall> push_close(CloseId close, bool whole_session = false);
  /// A `wait` shares the result of the last call in the queue, or else gets a turn of its own. It
  /// passes over operations, which change no result.
  void add_waiter(Waiter waiter);

  /// The queue must not be empty.
  QueuedCall pop();
  /// Forgets the caller. If it had sent a cell or an operation that is still queued, removes and
  /// returns that.
  std::optional<QueuedCall> cancel(CallId call);
  /// Removes and returns the cells that would run on the present variables: those before any reset.
  std::list<QueuedCall> take_dependent_cells();
  /// Whether a reset, a load or a close waits, so that later cells get other variables.
  [[nodiscard]] bool starts_afresh() const;
  /// Keeps only what a leaving session still does: closes, and changes to put back.
  void drop_all_but_upkeep();
  /// The pointers in the answer last until the queue next changes.
  std::vector<Impatient> take_impatient(Time now);

  [[nodiscard]] std::optional<Time> first_patience_end() const;
  [[nodiscard]] bool empty() const { return calls_.empty(); }
  [[nodiscard]] bool has_only_operations() const;
  [[nodiscard]] std::size_t size() const { return calls_.size(); }
  [[nodiscard]] bool close_is_next() const { return !empty() && calls_.front().is_close(); }
  [[nodiscard]] bool close_is_last() const { return !empty() && calls_.back().is_close(); }

private:
  std::list<QueuedCall> calls_;
};

} // namespace holdfast
