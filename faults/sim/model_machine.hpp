#pragma once

#include "faults/sim/made_machines.hpp"
#include "faults/sim/model_connection.hpp"
#include "faults/sim/model_kernel.hpp"

namespace holdfast::faults {

/// One far machine: its kernels, their directories, and the link to it. For a backend that makes
/// machines it is the whole cluster, and a `made` is an index in `Truth::machines`.
class ModelMachine {
public:
  ModelMachine(SimulationState& simulation, const BackendAddress& address);

  [[nodiscard]] SimulationState& simulation() const { return simulation_; }
  ModelLink& link() { return link_; }
  CheckpointFolders& checkpoints() { return checkpoints_; }
  MadeMachines& made() { return made_; }

  void inject(const Fault& fault, const Owner& victim);
  void heal();
  /// Processes and directories that are still there.
  [[nodiscard]] std::vector<std::string> leftovers() const;

  // The rest is for the commands and kernels on this machine.
  void later(Duration delay, std::function<void()> job);
  [[nodiscard]] std::string identity(std::optional<std::size_t> made) const;
  /// The date by this machine's own clock, which `clock_jump` can change.
  [[nodiscard]] Duration date() const { return simulation_.now() + date_error_; }
  [[nodiscard]] bool ends_kernels_with_commands() const {
    return reaping_.holds(simulation_.now());
  }
  /// Whether this fault is pending for that owner's kernel. Asking uses it up.
  bool misbehaves(Fault::Kind kind, const Owner& owner);
  [[nodiscard]] bool writable() const { return !unwritable_.holds(simulation_.now()); }
  [[nodiscard]] bool can_fork() const { return !forkless_.holds(simulation_.now()); }
  static std::string directory_for(const SpawnOptions& spawn_options) {
    return "/tmp/holdfast-" + spawn_options.id;
  }
  [[nodiscard]] ModelKernel* kernel_in(const std::string& directory) const;
  ModelKernel& start_kernel(const Target& target, const SpawnOptions& spawn_options, bool throwaway,
                            std::optional<std::size_t> made);
  /// The kernel, alive or dead, if its directory is still there and still its own.
  [[nodiscard]] ModelKernel* kernel_at(const KernelAddress& address) const;
  void remove_directory(const KernelAddress& kernel);
  std::vector<ModelKernel*> kernels_on(std::size_t made);
  /// Takes away its processes and its disk. Checkpoints are kept elsewhere.
  void destroy(std::size_t made);

private:
  void restart(bool wipe);
  void resume();
  void prune();

  SimulationState& simulation_;
  std::string name_;
  ModelLink link_;
  CheckpointFolders checkpoints_{simulation_};
  MadeMachines made_{*this, simulation_};
  std::deque<ModelConnection> connections_;
  std::list<ModelKernel> kernels_;
  std::map<std::string, ModelKernel*> directories_;
  std::vector<std::function<void()>> frozen_jobs_;
  std::size_t restarts_ = 0;
  std::optional<Duration> last_oom_;
  FaultWindow unwritable_;
  FaultWindow forkless_;
  FaultWindow reaping_;
  std::map<std::pair<Fault::Kind, Owner>, FaultWindow> misbehaviours_;
  Duration date_error_{};
};

} // namespace holdfast::faults
