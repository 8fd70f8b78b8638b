#pragma once

#include "actors/real/io/fd.hpp"
#include "faults/play/arena.hpp"
#include "faults/real/agenda.hpp"

#include <filesystem>
#include <list>

namespace holdfast::faults {

/// Hears from witness.py in every far-side process, and so learns the `Truth` without the host.
/// The system vouches for each process's pid, and for its death.
class Witness {
public:
  /// Every machine sees `folder` under the same path.
  Witness(std::filesystem::path folder, const Agenda& agenda, const History& history,
          Audience& audience);

  /// A program to give Holdfast as `python`. A scenario's own `python` only tells two apart.
  std::string interpreter(const Target& target, std::size_t machine, const std::string& name);

  [[nodiscard]] std::vector<int> fds() const;
  void hear();
  /// Whether a process stands still at a protocol step.
  [[nodiscard]] bool holds_any() const;
  /// Lets go of those that were already held at the `hear` before the latest: by now, all that the
  /// host said before their step has been heard too.
  void release();

  /// `oom`, `kill`, `kill_supervisor` or `zombie`.
  void strike(Fault::Kind kind, const Target& target);
  /// Whether a process that was struck a moment ago has yet to die.
  [[nodiscard]] bool awaits_death() const;
  /// Kills the commands that run on a machine, and spares its kernels.
  void kill_commands(const BackendAddress& backend);
  /// The machine is about to stop, so the cause of a death there can no longer be told.
  void expect_restart(const BackendAddress& backend);
  /// The caller has asked for this session's cell to stop, which may be what kills its kernel.
  void expect_stop(const std::string& session);

  /// Kernels that ran a cell and still have a process.
  [[nodiscard]] std::vector<std::string> survivors() const;
  Truth& truth() { return truth_; }

private:
  struct Process {
    Fd line;
    pid_t pid = 0;
    std::string unread;
    std::optional<Target> target;
    std::string family;
    int depth = 0;
    std::optional<std::size_t> space;
    /// Its latest.
    std::optional<std::size_t> run;
    /// What to answer when it may go on, and at which `hear` it asked.
    std::optional<char> token;
    std::uint64_t held_since = 0;
    /// What it is about to die of.
    std::string doom;
    bool asked_to_stop = false;
    Duration awaited_until{};
  };

  bool read(Process& process);
  void take(Process& process, const std::string& line);
  void take_cell_line(Process& process, const std::string& verb, std::istream& words);
  void add_namespace(Process& process, bool throwaway);
  void hold(Process& process, const std::string& moment, int token);
  void release_supervisor_of(const Process& worker) const;
  void bury(const Process& process);
  [[nodiscard]] bool may_die_of_itself(const Process& process) const;
  [[nodiscard]] const Process* parent_of(const Process& worker) const;

  std::filesystem::path folder_;
  const Agenda& agenda_;
  const History& history_;
  Audience& audience_;
  Fd listener_;
  std::list<Process> processes_;
  std::uint64_t hearings_ = 0;
  /// By the number that their interpreter gives.
  std::vector<std::pair<Target, std::string>> owners_;
  /// Of the kernels that have run a cell.
  std::map<std::string, Target> used_families_;
  std::map<BackendAddress, Duration> last_ooms_;
  Truth truth_;
};

} // namespace holdfast::faults
