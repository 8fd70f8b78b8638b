#pragma once

#include "faults/sim/simulation_state.hpp"

namespace holdfast::faults {

/// A kernel's variables as a checkpoint or a saved file holds them.
struct Snapshot {
  Variables variables;
  std::set<std::string> lost;

  /// Leaves out what can't be saved.
  static Snapshot of(Variables variables);
  static Snapshot parse(std::string_view file);
  [[nodiscard]] std::string file() const;
  /// The JSON `{names, lost}`.
  [[nodiscard]] std::string summary() const;
};

/// How many cells and `set` operations have ended in one kernel.
struct WorkCount {
  std::uint64_t cells = 0;
  std::uint64_t sets = 0;
};

/// One owner's folder, as docs/checkpoint-wire.md describes it.
struct CheckpointFolder {
  struct Saved {
    Snapshot snapshot;
    std::string kernel;
    WorkCount count;
  };

  /// Its index in `Truth::checkpoints`.
  std::size_t truth = 0;
  /// The one kernel that may save here.
  std::string writer;
  std::optional<Saved> saved;
  /// By kernel. They are never synced.
  std::map<std::string, WorkCount> counts;
  /// The save that is under way, which goes on without its kernel. Resetting it stops the save.
  std::shared_ptr<Saved> saving;
  /// How many kernels in a row began to load it and never finished, and the last one's name.
  std::size_t failed_loads = 0;
  std::string suspect;
};

/// The checkpoints of one machine.
class CheckpointFolders {
public:
  explicit CheckpointFolders(SimulationState& simulation) : simulation_(simulation) {}

  /// Null if there is none.
  CheckpointFolder* find(const std::string& id);
  /// Makes it for that kernel if there is none.
  CheckpointFolder& open(const std::string& id, const std::string& kernel, std::size_t space);
  Truth::Checkpoint& truth_of(const CheckpointFolder& folder);
  void remove(const std::string& id);
  /// Removes the folders that kernels made on those of `Truth::machines`.
  void remove_store(const std::vector<std::size_t>& machines);
  [[nodiscard]] bool is_saving(const std::string& kernel) const;
  void stop_saving(const std::string& kernel);
  void reboot(bool wipe);
  void add_leftovers(std::vector<std::string>& found) const;

private:
  SimulationState& simulation_;
  std::map<std::string, CheckpointFolder> folders_;
};

} // namespace holdfast::faults
