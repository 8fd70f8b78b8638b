#pragma once

#include "protocol/machines/messages.hpp"

namespace holdfast {

/// A call that is owed a result.
struct Waiter {
  CallId call{};
  /// When it is answered with `running`.
  std::optional<Time> patience_ends;
};

/// One entry in an owner's queue. Each takes a turn with the owner's lock.
struct Errand {
  enum class Kind {
    cell,
    /// Fetches the latest cell's result, for `wait` or to interrupt an orphan.
    look,
    close,
  };

  Kind kind = Kind::cell;
  std::vector<Waiter> waiters;
  /// For `cell`.
  Execute order;
  /// For a `look` that interrupts.
  std::function<void(bool)> tell_interrupted;
  /// For `close`.
  CloseId close;
};

} // namespace holdfast
