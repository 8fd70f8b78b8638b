#pragma once

#include "actors/session/turns/result_turn.hpp"

namespace holdfast {

/// Fetches the latest cell's result for `wait`: from memory, or else from the kernel.
class WaitTurn final : public ResultTurn {
public:
  WaitTurn(SessionParts& parts, WaitCall call, Waiters waiters);

  [[nodiscard]] std::string_view waiting_for() const override;
  void on_interrupt(const InterruptCell& interrupt, Interrupt order) override;
  void on_close() override;

private:
  [[nodiscard]] const Execute* cell() const override { return nullptr; }
  AwaitingLock* awaiting_lock() override { return std::get_if<AwaitingLock>(&state_); }
  Watching* watching() override { return std::get_if<Watching>(&state_); }
  CellOutput* own_output() override;
  [[nodiscard]] std::optional<Time> deadline() const override;

  void pause_for_lock() override;
  void on_locked() override;
  void watch_latest_cell();
  void after_cell(const CellEnded& end) override;

  std::variant<AwaitingLock, Watching> state_;
  /// Set when a close has cut the watch short.
  std::optional<std::string> called_off_;
};

} // namespace holdfast
