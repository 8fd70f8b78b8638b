#pragma once

#include "actors/session/cell_output.hpp"
#include "actors/session/turns/turn.hpp"

namespace holdfast {

/// Takes one operation to a kernel, which it starts if need be. It leaves alone the count of cells,
/// the result that `wait` gives, and any loss that a cell has yet to report.
class OperationTurn : public Turn {
public:
  OperationTurn(SessionParts& parts, OperationCall call);

  void begin() override;
  [[nodiscard]] std::string_view waiting_for() const override;
  [[nodiscard]] const std::string& cell_id() const override { return no_cell_id_; }

  void on_slot_granted() override;
  bool add_waiter(Waiter waiter) override;
  bool on_cancel(CallId call) override;
  void on_interrupt(const InterruptCell& interrupt, Interrupt order) override;
  void on_close() override { call_off("The session was closed"); }
  void on_leave() override;

  void on_start_ended(StartOutcome outcome) override;
  void on_operation_extended(Time deadline) override;
  void on_operation_ended(OperationEnded end) override;
  void on_events(std::vector<Frame> events) override;
  void on_cell_ended(CellEnded end) override;

protected:
  struct Starting {
    Time deadline;
  };

  struct Operating {
    Time deadline;
    /// This operation is what made the record say that the kernel was given values.
    bool first_values = false;
    /// Those that go ahead of it.
    std::vector<std::size_t> packs;
  };

  /// The kernel is dead, and holds the log of an orphan, which would go with its directory.
  struct Collecting {
    Time deadline;
    OperationEnded end;
    CellOutput output;
  };

  [[nodiscard]] std::optional<Time> deadline() const override { return deadline_in(state_); }
  [[nodiscard]] StartPlan start_plan() const;

  /// Chooses the next state from what the record says. The operation has not begun anywhere.
  virtual void proceed(Time deadline);
  virtual void on_started(Hello hello);
  virtual void settle(std::optional<OperationFailure> failure);
  /// Ends the turn as the outcome calls for.
  void conclude(const OperationEnded& end);

  Operate order_;
  std::variant<AwaitingSlot, AwaitingLock, Starting, Restoring, Operating, Collecting> state_;

private:
  AwaitingSlot* awaiting_slot() override { return std::get_if<AwaitingSlot>(&state_); }
  AwaitingLock* awaiting_lock() override { return std::get_if<AwaitingLock>(&state_); }
  [[nodiscard]] std::string_view nothing_done() const override;

  void on_locked() override;
  Time start_clock(Duration already_used = {});
  [[nodiscard]] std::optional<OperationFailure> refusal() const;
  void call_off(std::string_view reason);
  void after_restore(OperationEnded end);
  void after_death(OperationEnded end);
  void lose_kernel(OperationEnded end, Ran orphan_ran, const std::string& spill_path = {});
  void lose_kernel_if_machine_gone(const OperationOutcome& outcome);
  void fail(ErrorCode code, std::string_view message) override;

  UnsentInput input_;
  /// Why the operation is being stopped. Empty if it is not.
  std::string_view stopped_by_;
  std::size_t kernels_started_ = 0;
  const std::string no_cell_id_;
};

} // namespace holdfast
