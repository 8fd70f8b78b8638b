#include "actors/session/kernel_slot.hpp"

namespace holdfast {

void KernelSlot::request() {
  state_ = State::requested;
  context_.port.tell_host(SlotWanted{context_.id, ticket_.advance()});
}

bool KernelSlot::accept(SlotGranted grant) {
  if (state_ != State::requested || grant.ticket != ticket_) {
    return false;
  }
  state_ = State::held;
  return true;
}

void KernelSlot::give_back() {
  if (std::exchange(state_, State::none) != State::none) {
    context_.port.tell_host(SlotReturned{context_.id});
  }
}

void KernelSlot::forget_request() {
  if (state_ == State::requested) {
    state_ = State::none;
  }
}

} // namespace holdfast
