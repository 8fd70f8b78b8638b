#pragma once

#include "actors/session/turns/turn.hpp"

namespace holdfast {

/// Ends the owner's history: kills its kernels, and removes its machine and its record.
class CloseTurn final : public Turn {
public:
  CloseTurn(SessionParts& parts, CloseCall call);

  void on_time() override;
  [[nodiscard]] std::optional<Time> next_wake() override;
  [[nodiscard]] std::string_view waiting_for() const override;
  void on_interrupt(const InterruptCell& interrupt, Interrupt order) override;
  /// The history is ending, so no later result could report the changes.
  void put_back(const UnreportedChanges& /*changes*/) override {}
  void on_disposal_ended(const DisposalOutcome& outcome) override;

private:
  /// The lock's holder is running a cell. Killing its kernel ends that cell and frees the lock.
  struct KillingHoldersKernel {
    /// The wait goes on afterwards, with the same deadline.
    OwnerLockWait wait;
  };

  /// With the lock: the record says that it is closed, and its kernels are being killed.
  struct Disposing {
    Time deadline;
    bool had_history = false;
    /// The kernels have had their chance to end in order, and the machine is being removed.
    bool removing = false;
    /// A request for a machine that was called off may be on its way until then.
    Time remove_from{};
    bool awaits_request = false;
  };

  AwaitingLock* awaiting_lock() override { return std::get_if<AwaitingLock>(&state_); }
  [[nodiscard]] std::optional<Time> deadline() const override;
  [[nodiscard]] bool asks_about_holder() override { return true; }
  [[nodiscard]] bool replaces_damaged_record() const override { return true; }
  void on_contended(const LockedRecord::Attempt& attempt, bool asked) override;
  void on_locked() override;
  void on_store_failed(const std::string& reason) override { finish(reason); }
  void fail(ErrorCode /*code*/, std::string_view message) override { finish(std::string(message)); }

  void dispose(std::string python, const std::string& engine, std::vector<KernelAddress> kernels);
  [[nodiscard]] std::optional<std::string> python_to_retry(const DisposalOutcome& outcome) const;
  [[nodiscard]] bool removes_machine() const { return whole_session_ && record_->has_machine; }
  [[nodiscard]] Time end_of_requests() const;
  void remove_machine();
  void finish(std::optional<std::string> problem);

  CloseId close_;
  bool whole_session_;
  std::variant<AwaitingLock, KillingHoldersKernel, Disposing> state_;
  /// The holder's kernel that has been killed, so that it is not killed at every attempt.
  std::optional<KernelAddress> killed_;
  std::vector<std::string> tried_pythons_;
};

} // namespace holdfast
