#include "faults/sim/model_saver.hpp"

#include "faults/sim/model_machine.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

/// A save begins up to this long after a change, and takes up to as long again.
constexpr Duration longest_save_lag = std::chrono::milliseconds{250};
/// As in the value that stands for `slowly_saved_value` on a real target.
constexpr Duration slow_save_time = std::chrono::milliseconds{1500};

} // namespace

void ModelSaver::save_into(const std::string& id) {
  if (!id.empty()) {
    id_ = id;
  }
}

CheckpointFolder& ModelSaver::folder() {
  return machine_.checkpoints().open(id_, kernel_, space_);
}

void ModelSaver::cell_ended(bool counted) {
  in_cell_ = false;
  count_.cells += counted ? 1 : 0;
  if (counted || unsaved_) {
    changed();
  }
}

void ModelSaver::value_set() {
  count_.sets += id_.empty() ? 0 : 1;
  changed();
}

void ModelSaver::changed() {
  if (id_.empty()) {
    return;
  }
  unsaved_ = true;
  if (machine_.writable()) {
    folder().counts[kernel_] = count_;
  }
  Prng& prng = machine_.simulation().prng;
  host_.later(prng.one_in(2) ? Duration{} : prng.up_to(longest_save_lag), [this] { begin_save(); });
}

void ModelSaver::save_before_end() {
  if (unsaved_ && !in_cell_) {
    // This save has all that one under way has.
    if (CheckpointFolder& own = folder(); own.writer == kernel_) {
      own.saving.reset();
    }
    begin_save();
  }
}

void ModelSaver::kernel_killed() {
  CheckpointFolder* own = machine_.checkpoints().find(id_);
  if (own != nullptr && own->saving && own->saving->kernel == kernel_) {
    const bool cut_short = machine_.simulation().prng.one_in(4);
    host_.report(cut_short ? "save_cut_short" : "save_outlived_kernel", std::nullopt);
    if (cut_short) {
      own->saving.reset();
    }
  }
}

void ModelSaver::begin_save() {
  SimulationState& simulation = machine_.simulation();
  if (!unsaved_ || in_cell_ || simulation.truth.namespaces[space_].died) {
    return;
  }
  CheckpointFolder& own = folder();
  if (own.writer != kernel_ || own.saving) {
    return;
  }
  unsaved_ = false;
  own.saving = std::make_shared<CheckpointFolder::Saved>(
      CheckpointFolder::Saved{Snapshot::of(variables_), kernel_, count_});
  const bool slow =
      std::ranges::count(variables_, slowly_saved_value, &Variables::value_type::second) > 0;
  host_.later(simulation.prng.up_to(longest_save_lag / simulation.prng.pick({1, 50})) +
                  (slow ? slow_save_time : Duration{}),
              [this, save = own.saving] { end_save(save); });
}

void ModelSaver::end_save(const std::shared_ptr<CheckpointFolder::Saved>& save) {
  CheckpointFolder* own = machine_.checkpoints().find(id_);
  if (own == nullptr || own->saving != save) {
    return;
  }
  own->saving.reset();
  if (!machine_.writable()) {
    host_.report("save_failed", std::nullopt);
    unsaved_ = true;
    return;
  }
  own->saved = *save;
  own->failed_loads = 0;
  auto& committed = machine_.checkpoints().truth_of(*own).committed;
  committed = committed.value_or(machine_.simulation().now());
  host_.report("checkpoint_saved", std::nullopt);
  begin_save();
}

} // namespace holdfast::faults
