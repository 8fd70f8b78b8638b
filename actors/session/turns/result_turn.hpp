#pragma once

#include "actors/session/cell_output.hpp"
#include "actors/session/cell_verdict.hpp"
#include "actors/session/turns/turn.hpp"

namespace holdfast {

/// A turn that follows a cell and ends by handing one `Result` to its callers.
class ResultTurn : public Turn {
public:
  [[nodiscard]] std::optional<Time> next_wake() override;
  [[nodiscard]] const std::string& cell_id() const override;
  void answer_impatient() override;
  bool add_waiter(Waiter waiter) override;
  bool on_cancel(CallId call) override;
  void on_leave() override;

  void on_hello(const Hello& hello) override;
  void on_remains(const Remains& remains) override;
  void on_events(std::vector<Frame> events) override;
  void on_cell_ended(CellEnded end) override;

protected:
  /// The state of a turn that follows a cell which it did not send.
  struct Watching {
    Time deadline;
    CellOutput output;
    /// The kernel said that the cell was still running.
    bool found_running = false;
    /// The token of the cell whose log a dead kernel is about to send.
    std::string remains_token;
  };

  ResultTurn(SessionParts& parts, Waiters waiters) : Turn(parts), waiters_(std::move(waiters)) {}

  /// Null for a `wait`.
  [[nodiscard]] virtual const Execute* cell() const = 0;
  /// Null unless the turn is in the state `Watching`.
  virtual Watching* watching() = 0;
  /// The output that goes into the result. Null until the turn follows the cell that it is for.
  virtual CellOutput* own_output() = 0;
  /// Adds what the result should say about the kernel or process that the cell gets.
  virtual void describe_kernel(KernelReport& /*kernel*/) const {}
  /// The cell's job has ended. If the kernel is gone, `end` says whether a close killed it.
  virtual void after_cell(const CellEnded& end) = 0;

  /// Needs the state `Watching`. A kernel's log may take `extra` time past the turn's deadline.
  void watch(CellNumber number, Duration extra = {});
  /// Brings the record up to date with a kernel that has run cells which the record lacks.
  void catch_up(const Superseded& kernel);
  void lose_kernel(const Death& death, Ran ran);

  /// Ends the turn with the result that the outcome calls for. It fills in the parts of `situation`
  /// that are about the output and the callers.
  void conclude(const CellOutcome& outcome, CellSituation situation);
  void fail(ErrorCode code, std::string_view message) override;

  [[nodiscard]] const Waiters& waiters() const { return waiters_; }

private:
  /// Whether the cell is known to have ended, so that an answer of `running` would be untrue.
  [[nodiscard]] bool fetching_result() { return watching() != nullptr && !record_->pending; }
  void learn_cell_id(std::string_view token);
  void add_context(Result& result) const;
  void abandon_kernel(Result result, std::string spill);
  void settle(Result result, bool reports_changes, std::string spill = {});
  void save_spill(const std::shared_ptr<Result>& result, std::string text);
  void hand_over(Result result, const UnreportedChanges& changes);

  Waiters waiters_;
};

} // namespace holdfast
