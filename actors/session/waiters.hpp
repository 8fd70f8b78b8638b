#pragma once

#include "protocol/schema/request.hpp"

namespace holdfast {

/// A call that is owed a result.
struct Waiter {
  CallId call{};
  /// When it is answered with `running` instead.
  std::optional<Time> patience_ends;
};

/// The calls that are owed the same result, oldest first.
class Waiters {
public:
  void add(Waiter waiter) { all_.push_back(waiter); }
  /// Returns whether the call was among them.
  bool remove(CallId call);
  /// Removes and returns those whose patience has ended.
  Waiters take_impatient(Time now);
  [[nodiscard]] std::optional<Time> first_patience_end() const;

  [[nodiscard]] bool empty() const { return all_.empty(); }
  [[nodiscard]] auto begin() const { return all_.begin(); }
  [[nodiscard]] auto end() const { return all_.end(); }

private:
  std::vector<Waiter> all_;
};

} // namespace holdfast
