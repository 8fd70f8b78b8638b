#pragma once

#include "actors/platform/io/fd.hpp"
#include "faults/play/test_target.hpp"
#include "faults/real/real_scheduler.hpp"

#include <filesystem>
#include <list>

namespace holdfast::faults {

/// The variable that holds `far_secret` on each machine, and that hosts name in `--pass-env`.
inline constexpr std::string_view secret_variable = "SCENARIO_SECRET";

/// Collects reports from process_observer.py in every far-side process, and so learns the `Truth`
/// without asking the host. Each process's pid and death come from its socket, not from its own
/// word.
class ProcessObserver {
public:
  /// Every machine sees `folder` under the same path.
  ProcessObserver(std::filesystem::path folder, const RealScheduler& scheduler,
                  const History& history, RunListener& run_listener);

  /// The path of a wrapper to give Holdfast as `python`. `name` is the scenario's own `python`,
  /// which only tells wrappers apart.
  std::string interpreter(const Target& target, std::size_t machine, const std::string& name);

  [[nodiscard]] std::vector<int> fds() const;
  void read_pending();
  /// Whether any process is being held at a protocol step.
  [[nodiscard]] bool holds_any() const;
  /// Releases the processes that were held before the latest `read_pending`. All that the host said
  /// before their step has been read by then.
  void release();

  /// Kills `target`'s kernel. `kind` is `oom`, `kill`, `kill_supervisor` or `zombie`.
  void inject(Fault::Kind kind, const Target& target);
  /// Whether a process that was struck a moment ago has yet to die.
  [[nodiscard]] bool awaits_death() const;
  /// Kills the commands that run on a machine, and spares its kernels.
  void kill_commands(const BackendAddress& backend);
  /// The machine is about to stop, so the cause of a death there can no longer be told.
  void expect_restart(const BackendAddress& backend);
  /// The Slurm job in which the session last ran a command is about to be ended. Returns its id,
  /// and adds it to `Truth::machines`, which holds no other jobs.
  std::optional<std::string> expect_end_of_job(const Target& target, std::string_view cause);
  /// The caller has asked for this session's cell to stop, which may be what kills its kernel.
  void expect_stop(const std::string& session);

  /// Kernels that ran a cell and still have a process.
  [[nodiscard]] std::vector<std::string> survivors() const;
  Truth& truth() { return truth_; }

private:
  struct ObservedProcess {
    Fd line;
    pid_t pid = 0;
    std::string unread;
    std::optional<Target> target;
    std::string family;
    int depth = 0;
    std::optional<std::size_t> space;
    /// Its latest run, as an index into `Truth::runs`.
    std::optional<std::size_t> run;
    /// While it is held: the byte that releases it, and the round of reading in which it asked.
    std::optional<char> token;
    std::uint64_t held_since = 0;
    /// The cause of the death that is expected, or `several` if that can't be told.
    std::string expected_cause;
    bool asked_to_stop = false;
    Duration awaited_until{};
  };

  bool read(ObservedProcess& process);
  void take(ObservedProcess& process, const std::string& line);
  void take_cell_line(ObservedProcess& process, const std::string& verb, std::istream& words);
  [[nodiscard]] bool is_parent_started_by_fork(const Target& child) const;
  void add_namespace(ObservedProcess& process, bool throwaway);
  void hold(ObservedProcess& process, const std::string& moment, int token);
  void release_supervisor_of(const ObservedProcess& worker) const;
  void record_death(const ObservedProcess& process);
  [[nodiscard]] bool may_die_of_itself(const ObservedProcess& process) const;
  [[nodiscard]] const ObservedProcess* parent_of(const ObservedProcess& worker) const;

  std::filesystem::path folder_;
  const RealScheduler& scheduler_;
  const History& history_;
  RunListener& run_listener_;
  Fd listener_;
  std::list<ObservedProcess> processes_;
  std::uint64_t read_rounds_ = 0;
  /// Each target and `python`, at the index that its wrapper reports.
  std::vector<std::pair<Target, std::string>> owners_;
  /// The process families of the kernels that have run a cell.
  std::map<std::string, Target> used_families_;
  /// Indexes into `Truth::jobs`, by the name that each job gave itself.
  std::map<std::string, std::size_t> jobs_;
  /// Each session's latest Slurm job.
  std::map<std::pair<BackendAddress, std::string>, std::string> slurm_jobs_;
  std::map<BackendAddress, Duration> last_ooms_;
  Truth truth_;
  /// How long each namespace's unfinished exit handlers still need.
  std::map<std::size_t, Duration> exit_work_left_;
};

} // namespace holdfast::faults
