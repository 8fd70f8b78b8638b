#pragma once

#include "faults/sim/checkpoint_folders.hpp"
#include "faults/sim/model_cell.hpp"

namespace holdfast::faults {

class ModelMachine;

/// Saves one kernel's variables in the background, some time after each change.
class ModelSaver {
public:
  ModelSaver(ModelMachine& machine, CellHost& host, const Variables& variables, std::string kernel,
             std::size_t space)
      : machine_(machine), host_(host), variables_(variables), kernel_(std::move(kernel)),
        space_(space) {}

  /// A document has named this checkpoint, or none if `id` is empty.
  void save_into(const std::string& id);
  /// The kernel's folder, which is made if need be.
  CheckpointFolder& folder();
  [[nodiscard]] const std::string& kernel() const { return kernel_; }

  void cell_began() { in_cell_ = true; }
  /// A cell that could not be set up is not `counted`.
  void cell_ended(bool counted);
  void value_set();
  [[nodiscard]] std::uint64_t values_set() const { return count_.sets; }
  void changed();
  /// The kernel has begun an orderly end.
  void save_before_end();
  /// What killed the kernel may have killed its save too.
  void kernel_killed();

private:
  void begin_save();
  void end_save(const std::shared_ptr<CheckpointFolder::Saved>& save);

  ModelMachine& machine_;
  CellHost& host_;
  const Variables& variables_;
  std::string kernel_;
  std::size_t space_;
  std::string id_;
  WorkCount count_;
  bool unsaved_ = false;
  bool in_cell_ = false;
};

} // namespace holdfast::faults
