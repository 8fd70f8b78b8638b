#pragma once

#include "actors/session/kernel_actors.hpp"
#include "actors/session/loss_reporter.hpp"

namespace holdfast {

/// Gives an owner's kernels a checkpoint to save into, and has each new one restore it. It changes
/// the record in memory; its callers save that.
class OwnerCheckpoint {
public:
  OwnerCheckpoint(const SessionContext& context, LockedRecord& record, KernelActors& kernels,
                  LossReporter& losses)
      : context_(context), record_(record), kernels_(kernels), losses_(losses) {}

  /// A new place for this kernel. Empty if the host or the kernel makes no checkpoints.
  [[nodiscard]] std::optional<CheckpointEntry> new_entry(const LiveKernel& kernel) const;
  /// Has the record's kernel save from now on, if this host wants that. Once begun, it goes on.
  void begin_saving();
  /// Whether `begin_saving` would change nothing.
  [[nodiscard]] bool is_set_up() const;

  /// For a record whose restore is due. With `off` the kernel starts clean, and the checkpoint is
  /// set aside as a saved file.
  RunOperation plan_restore(Time deadline, Checkpoint mode);
  /// Returns whether the kernel now has what there was to restore. After a death, a hang or a
  /// failure of the far side, the record has no kernel.
  bool end_restore(const OperationEnded& end);

private:
  class Output;

  void adopt(RestoreOutput output);

  const SessionContext& context_;
  LockedRecord& record_;
  KernelActors& kernels_;
  LossReporter& losses_;
  std::shared_ptr<Output> output_;
};

/// For a restore that was `Overdue`, or an `OperationFailure`: why the call can't go on.
std::string restore_error(const OperationOutcome& outcome, std::string_view nothing_done);

} // namespace holdfast
