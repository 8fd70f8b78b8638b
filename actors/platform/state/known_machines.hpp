#pragma once

#include "actors/platform/state/machine_marks.hpp"
#include "actors/platform/state/state_directory.hpp"

#include <vector>

namespace holdfast {

/// The machines that have used `local` with a state directory. Each has a file in `machines/`,
/// named after its context, with the marks that it had when it last started a kernel.
class KnownMachines {
public:
  /// Reads the files, and creates nothing. Throws `StoreError`.
  explicit KnownMachines(StateDirectory& directory);

  /// This machine's context, as `NAME_DIGEST` with the name that it had first.
  [[nodiscard]] const std::string& context() const { return context_; }
  /// Whether a kernel with this `machine` in its address, last used then, ran on this machine in
  /// this boot or an earlier one. After a reboot this can only be a guess.
  [[nodiscard]] bool ran_here(const std::string& boot, WallTime last_used) const;
  /// Writes this machine's present marks down, if they are new. Throws `StoreError`.
  void note_this_machine() const;

  /// The machine's name, which is the first part of its context.
  static std::string name_in(const std::string& context);

private:
  struct Machine {
    std::string context;
    MachineMarks marks;
    WallTime noted;
  };

  void read_files();
  [[nodiscard]] std::string choose_context() const;

  StateDirectory& directory_;
  MachineMarks marks_ = MachineMarks::of_this_machine();
  /// The known machines, the most recently noted first.
  std::vector<Machine> machines_;
  std::string context_;
};

} // namespace holdfast
