#pragma once

#include "actors/session/session_context.hpp"

namespace holdfast {

/// The session's claim on one of the host's `max_kernels` slots.
class KernelSlot {
public:
  explicit KernelSlot(const SessionContext& context) : context_(context) {}

  void request();
  /// False for the late answer to a request that was given up.
  bool accept(SlotGranted grant);
  /// Returns the slot or withdraws the request, if there is either.
  void give_back();
  /// For a leaving session, whose request the host drops by itself.
  void forget_request();

  [[nodiscard]] bool held() const { return state_ == State::held; }

private:
  enum class State { none, requested, held };

  const SessionContext& context_;
  State state_ = State::none;
  SlotTicket ticket_;
};

} // namespace holdfast
