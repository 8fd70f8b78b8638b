#pragma once

#include "faults/sim/model_link.hpp"

namespace holdfast::faults {

class ModelKernel;
class ModelMachine;

/// The machines of a backend that makes one for each session. It plays the backend's script, its
/// scheduler and each machine's keeper. Their kernels all live in one `ModelMachine`, which thus
/// stands for the cluster.
class MadeMachines {
public:
  explicit MadeMachines(ModelMachine& cluster, SimulationState& simulation)
      : cluster_(cluster), simulation_(simulation) {}

  /// The script's verdict, or nothing if the command goes on to the runner.
  std::optional<CommandExit> answer(const Channel& command);
  /// The index in `Truth::machines` of the machine that a command got through to, if one is made.
  [[nodiscard]] std::optional<std::size_t> machine_of(const Channel& command) const;

  void inject(const Fault& fault, const Owner& victim);
  void heal();
  /// A command that got in before its machine began to end may start a kernel after that.
  void kernel_spawned(ModelKernel& kernel, std::size_t machine);
  void kernel_ended(const Truth::Namespace& space);

private:
  /// All that goes by one machine's name.
  struct Name {
    /// Indexes in `Truth::machines`. Only the last may still be there.
    std::vector<std::size_t> machines;
    /// Set by `remove`, which takes the checkpoints away when the machine has ended.
    bool removing = false;
  };

  Truth::Machine& truth(std::size_t machine) { return simulation_.truth.machines[machine]; }
  [[nodiscard]] std::optional<std::size_t> present(const Name& name);
  std::optional<CommandExit> make(Name& name, const Channel& command);
  std::optional<CommandExit> reach(const Name& name);
  CommandExit remove(Name& name, const Channel& command);

  void start_soon(std::size_t machine);
  void leave_unless_used(std::size_t machine, Duration delay);
  /// Has the kernels end in order, and the machine after them and their saves.
  void wind_down(std::size_t machine, std::string_view cause);
  void send_away(ModelKernel& kernel, std::size_t machine);
  void end_when_quiet(std::size_t machine);
  void end(std::size_t machine, std::string_view cause);
  void report(std::string_view what, std::size_t machine, Facts facts = {});

  ModelMachine& cluster_;
  SimulationState& simulation_;
  std::map<std::string, Name> names_;
  FaultWindow queued_;
  FaultWindow refusing_;
};

} // namespace holdfast::faults
