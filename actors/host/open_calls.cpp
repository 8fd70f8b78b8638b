#include "actors/host/open_calls.hpp"

#include <utility>

namespace holdfast {

void OpenCalls::add(CallId call, std::string cell_id, const CallerPort& callers) {
  // Sessions answer callers directly. Answered calls are dropped here before the list would grow.
  if (calls_.size() == calls_.capacity()) {
    std::erase_if(calls_, [&](const Call& earlier) { return !callers.is_open(earlier.id); });
  }
  calls_.push_back({call, std::move(cell_id)});
}

void OpenCalls::add(Interrupt& interrupt) {
  std::erase_if(interrupts_, [](const auto& done) { return !*done; });
  const auto done = std::make_shared<std::function<void(bool)>>(std::move(interrupt.done));
  interrupts_.push_back(done);
  interrupt.done = [done](bool found) { std::exchange(*done, {})(found); };
}

void OpenCalls::remove(CallId call) {
  std::erase_if(calls_, [call](const Call& other) { return other.id == call; });
}

void OpenCalls::fail(Result result, CallerPort& callers) const {
  for (const Call& call : calls_) {
    result.cell_id = call.cell_id;
    callers.answer(call.id, result);
  }
  for (const auto& done : interrupts_) {
    if (*done) {
      std::exchange(*done, {})(false);
    }
  }
}

} // namespace holdfast
