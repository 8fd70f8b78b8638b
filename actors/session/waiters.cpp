#include "actors/session/waiters.hpp"

#include "actors/common/machine.hpp"

#include <algorithm>

namespace holdfast {

bool Waiters::remove(CallId call) {
  return std::erase_if(all_, [call](const Waiter& waiter) { return waiter.call == call; }) > 0;
}

Waiters Waiters::take_impatient(Time now) {
  const auto is_impatient = [now](const Waiter& waiter) {
    return waiter.patience_ends && now >= *waiter.patience_ends;
  };
  Waiters impatient;
  std::ranges::copy_if(all_, std::back_inserter(impatient.all_), is_impatient);
  std::erase_if(all_, is_impatient);
  return impatient;
}

std::optional<Time> Waiters::first_patience_end() const {
  std::optional<Time> first;
  for (const Waiter& waiter : all_) {
    first = earliest(first, waiter.patience_ends);
  }
  return first;
}

} // namespace holdfast
