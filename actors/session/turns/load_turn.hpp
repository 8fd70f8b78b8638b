#pragma once

#include "actors/session/turns/operation_turn.hpp"

namespace holdfast {

/// Loads saved variables into a new kernel, and then makes that the owner's. Until then the record
/// lists it as retired, so a failure or a crash of the host keeps the old kernel and leaks nothing.
class LoadTurn final : public OperationTurn {
public:
  using OperationTurn::OperationTurn;

  void on_operation_ended(OperationEnded end) override;

private:
  void proceed(Time deadline) override;
  void on_started(Hello hello) override;
  void settle(std::optional<OperationFailure> failure) override;

  /// The new kernel and its checkpoint.
  Record candidate_;
};

} // namespace holdfast
