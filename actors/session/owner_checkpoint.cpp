#include "actors/session/owner_checkpoint.hpp"

#include "actors/session/operation_plan.hpp"
#include "actors/session/restore_report.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/base/limits.hpp"

namespace holdfast {

class OwnerCheckpoint::Output final : public OperationData {
public:
  std::string read(std::size_t /*most*/) override { return {}; }

  void write(std::string_view bytes) override {
    if (text_.size() + bytes.size() > limits::document_bytes) {
      throw OperationDataError("too_large", "its report is too long");
    }
    text_ += bytes;
  }

  void commit() override {
    auto output = parse_restore_output(text_);
    if (!output) {
      throw OperationDataError("bad_data", "its report is malformed");
    }
    parsed_ = std::move(*output);
  }

  void discard() override {}

  RestoreOutput take() { return std::move(parsed_); }

private:
  std::string text_;
  RestoreOutput parsed_;
};

std::optional<CheckpointEntry> OwnerCheckpoint::new_entry(const LiveKernel& kernel) const {
  const Settings& settings = context_.settings;
  if (settings.checkpoint == Checkpoint::off || !kernel.can("operate")) {
    return std::nullopt;
  }
  const std::string& directory = kernel.handle.address.directory;
  return CheckpointEntry{{{to_hex(context_.services.random()), settings.checkpoint_dir,
                           directory.substr(0, directory.rfind('/'))},
                          settings.checkpoint_max_bytes.count},
                         kernel.handle,
                         kernel.executions};
}

void OwnerCheckpoint::begin_saving() {
  if (context_.settings.checkpoint == Checkpoint::off) {
    return;
  }
  if (record_->checkpoint) {
    record_->checkpoint->terms.max_bytes = context_.settings.checkpoint_max_bytes.count;
  } else if ((record_->checkpoint = new_entry(*record_->kernel))) {
    // A checkpoint that a power cut made the host forget would be neither restored nor removed.
    record_.sync_next_save();
  }
}

bool OwnerCheckpoint::is_set_up() const {
  const auto& checkpoint = record_->checkpoint;
  return context_.settings.checkpoint == Checkpoint::off ||
         (checkpoint &&
          checkpoint->terms.max_bytes == context_.settings.checkpoint_max_bytes.count);
}

RunOperation OwnerCheckpoint::plan_restore(Time deadline, Checkpoint mode) {
  const CheckpointEntry& checkpoint = *record_->checkpoint;
  output_ = std::make_shared<Output>();
  OperationRequest request{.target = context_.target,
                           .kind = "restore",
                           .arguments =
                               json_text({{"kernel", checkpoint.holder.address.incarnation.text},
                                          {"ended", checkpoint.cells_ended},
                                          {"values", checkpoint.values_set},
                                          {"clean", mode == Checkpoint::off}}),
                           .data = output_,
                           .use = VariableUse::replaces};
  return plan_operation(std::make_shared<const OperationRequest>(std::move(request)), *record_,
                        context_.settings, deadline);
}

bool OwnerCheckpoint::end_restore(const OperationEnded& end) {
  const auto output = std::exchange(output_, {});
  if (std::holds_alternative<OperationDone>(end.outcome)) {
    adopt(output->take());
    return true;
  }
  context_.history.note("restore_failed");
  const auto* unreached = std::get_if<Unreached>(&end.outcome);
  const auto* failure = std::get_if<OperationFailure>(&end.outcome);
  // A kernel that another host has used may hold that host's work.
  if (unreached != nullptr || (failure != nullptr && failure->code == "interrupted")) {
    return false;
  }
  const auto* gone = std::get_if<Gone>(&end.outcome);
  losses_.record_death(gone != nullptr ? gone->death : Death{}, Ran::no, {});
  kernels_.drop();
  return false;
}

void OwnerCheckpoint::adopt(RestoreOutput output) {
  LiveKernel& kernel = *record_->kernel;
  CheckpointEntry& checkpoint = *record_->checkpoint;
  note_packs_arrived(kernel, packs_missing_from(kernel, true));
  kernel.given_values = output.restored || !output.kept.empty();
  auto& report = record_->unreported.restore;
  report = report_of_restore(std::move(output), checkpoint.unreported, context_.mask.secrets());
  checkpoint = {checkpoint.terms, kernel.handle};
  // Otherwise a power cut would have this restore reported again, after later cells.
  record_.sync_next_save();
  const Restored restored = report->restored.value_or(Restored{});
  context_.history.note("restore_ended", {},
                        {{"found", report->restored.has_value()},
                         {"after_cell", static_cast<std::int64_t>(restored.cell)},
                         {"cells_missed", static_cast<std::int64_t>(restored.cells_missed)},
                         {"lost", static_cast<std::int64_t>(restored.lost.size())}});
}

std::string restore_error(const OperationOutcome& outcome, std::string_view nothing_done) {
  const auto* failure = std::get_if<OperationFailure>(&outcome);
  return "The checkpoint was not restored: " +
         (failure != nullptr ? failure->message : "loading it made no progress") + ". " +
         std::string(nothing_done) + ". Try again, or reset the session to start without it";
}

} // namespace holdfast
