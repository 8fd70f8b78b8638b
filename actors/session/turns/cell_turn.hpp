#pragma once

#include "actors/session/cell_plan.hpp"
#include "actors/session/turns/result_turn.hpp"

namespace holdfast {

/// Takes one cell to a kernel and follows it to its result. On the way it may wait for an orphan,
/// start a kernel and restore its variables, or fall back to a throwaway process.
class CellTurn final : public ResultTurn {
public:
  CellTurn(SessionParts& parts, CellCall call, Waiters waiters);

  void begin() override;
  [[nodiscard]] std::string_view waiting_for() const override;

  void on_slot_granted() override;
  bool on_cancel(CallId call) override;
  void on_interrupt(const InterruptCell& interrupt, Interrupt order) override;
  void on_close() override;
  void on_leave() override;

  void on_start_ended(StartOutcome outcome) override;
  void on_operation_extended(Time deadline) override;
  void on_operation_ended(OperationEnded end) override;
  void on_events(std::vector<Frame> events) override;
  void on_tools_counted(std::uint64_t dispatched) override;

private:
  struct Starting {
    Time deadline;
  };

  /// The cell has been given to a kernel actor, so only that actor can say whether it ran.
  struct Running {
    Time deadline;
    CellOutput output;
    /// The latest request that the cell stop.
    std::optional<InterruptCell> interrupt;
    /// Why the cell must not be sent again, should it turn out not to have started.
    std::optional<std::string> called_off;
  };

  struct RunningThrowaway : Running {
    /// Why there is no kernel.
    Refusal refusal;
    /// Whether the record already had an unreported throwaway cell before this one.
    bool earlier_throwaway = false;
  };

  [[nodiscard]] const Execute* cell() const override { return &plan_.order(); }
  [[nodiscard]] std::string own_cell_id() const override { return cell_id(); }
  [[nodiscard]] bool replaces_damaged_record() const override { return plan_.request().reset; }
  AwaitingSlot* awaiting_slot() override { return std::get_if<AwaitingSlot>(&state_); }
  AwaitingLock* awaiting_lock() override { return std::get_if<AwaitingLock>(&state_); }
  Watching* watching() override { return std::get_if<Watching>(&state_); }
  /// Null unless the cell runs, in a kernel or in a throwaway process.
  Running* running();
  CellOutput* own_output() override;
  [[nodiscard]] std::optional<Time> deadline() const override { return deadline_in(state_); }
  void describe_kernel(KernelReport& kernel) const override;

  [[nodiscard]] bool is_warm() const;
  void seek_lock_with_draft();
  void run_drafted(Record draft, RunCell order);
  void on_locked() override;
  Time start_clock(Duration already_used = {});
  void proceed(Time deadline, std::optional<std::string> called_off = {});
  void refuse_stale(Time deadline);
  void run_throwaway(Refusal refusal);
  void give_up_on_kernels(const Death& last, const std::string& directory);
  void call_off(std::string_view reason);

  void after_cell(const CellEnded& end) override;
  void after_orphan(Watching& orphan, const CellEnded& end);
  void after_own_cell(Running& own, const CellEnded& end);
  void move_to_new_kernel(Running& own, const Gone& gone);
  [[nodiscard]] CellSituation situation(Ran ran) const;

  CellPlan plan_;
  std::variant<AwaitingSlot, AwaitingLock, Watching, Starting, Restoring, Running, RunningThrowaway>
      state_;
  std::size_t kernels_started_ = 0;
  /// This turn has restored the kernel, or asked whether it is alive.
  bool kernel_checked_ = false;
};

} // namespace holdfast
