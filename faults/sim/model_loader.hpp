#pragma once

#include "faults/sim/model_saver.hpp"
#include "faults/sim/operation_order.hpp"

namespace holdfast::faults {

/// Loads a checkpoint or a saved file into one kernel, which a value may kill or hang.
class ModelLoader {
public:
  /// Takes the next piece of an operation's output: a blank, or the JSON that ends it.
  using Output = std::function<void(const std::string& text, bool last)>;

  ModelLoader(ModelMachine& machine, CellHost& host, Variables& variables, ModelSaver& saver,
              std::size_t space)
      : machine_(machine), host_(host), variables_(variables), saver_(saver), space_(space) {}

  void restore(const OperationOrder::Holder& holder, Output output);
  void load(std::string_view file, Output output);
  /// Stops what is under way, unless that has hung.
  void abandon();
  [[nodiscard]] bool hung() const;

private:
  Truth::Namespace& space();
  /// Runs `then` after `time`, with blanks meanwhile, unless the work is abandoned.
  void work_for(Duration time, const std::function<void()>& then);
  void open_checkpoint(const OperationOrder::Holder& holder);
  /// Sets the variables and calls `then`, unless one of them kills or hangs the kernel.
  void unpickle(const Snapshot& snapshot, const std::function<void()>& then);
  void answer(std::string text);

  ModelMachine& machine_;
  CellHost& host_;
  Variables& variables_;
  ModelSaver& saver_;
  std::size_t space_;
  Output output_;
  /// Counts the operations that were abandoned, so that their timers do nothing.
  std::uint64_t round_ = 0;
  /// This kernel is counted among the folder's failed loads until it finishes.
  bool in_checkpoint_ = false;
  std::string answer_;
};

} // namespace holdfast::faults
