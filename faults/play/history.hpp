#pragma once

#include "faults/scenario/scenario.hpp"
#include "protocol/base/event.hpp"
#include "protocol/base/serial.hpp"
#include "protocol/schema/operation.hpp"

#include <deque>
#include <map>

namespace holdfast::faults {

/// An index into `History::steps`. A cell's code and tool calls carry it, so it also names the
/// cell.
using StepIndex = std::size_t;
/// One process of one host, from its start to its crash or exit. Zero stands for no host.
using HostLife = Serial<struct HostLifeTag>;

/// A namespace's variables, each as `print` shows it.
using Variables = std::map<std::string, std::string>;

/// Time since the run began, and a count that orders what happens at the same time.
struct Instant {
  std::uint64_t order = 0;
  Duration time{};

  friend auto operator<=>(const Instant&, const Instant&) = default;
};

/// An event of a host's actors, or of the actors `machine` and `fault`.
struct HistoryEvent {
  Instant when;
  HostLife host;
  Event event;
};

/// What the caller saw of one cell, `wait`, operation, interrupt or close.
struct Call {
  StepIndex step = 0;
  Target target;
  HostLife host;
  Instant made;
  std::vector<Instant> answers;
  /// The first answer: `result` for a cell or a `wait`, and `reply`, as JSON, for the others.
  std::optional<Result> result;
  std::string reply;
  /// For an operation: the first answer in full.
  std::optional<OperationResult> operated;
  /// A close could not reach a kernel, or change a record.
  bool had_problems = false;
  /// Stdout that came as notifications.
  std::string streamed;
  /// When the caller cancelled it or its host ended, so that no answer is owed.
  std::optional<Instant> excused;
  /// An answer that crossed the caller's cancel, so that the caller never read it.
  std::optional<Result> unread;
  /// The call belongs to the healed phase, which ends every run.
  bool healed = false;

  // For a cell, these are filled in from the host's events. An operation has only `turns`.
  std::string cell_id;
  std::vector<Instant> turns;
  std::optional<Instant> settled;

  /// For a `restore` or a `fork`: the `save` whose variables it loads. A fork's is an added step.
  std::optional<StepIndex> source;
  /// A fork that is still in its `save`, or got no further. The child has not heard of it.
  bool awaits_source = false;
  /// For a `save`, `restore` or `fork`: the names that its answer lists as lost.
  std::set<std::string> lost_names;

  [[nodiscard]] bool open() const { return answers.empty() && !excused; }
};

struct Dispatch {
  /// The cell whose caller received the tool call.
  StepIndex step = 0;
  std::string tool;
  /// The call's argument, made by `tool_mark`.
  std::string mark;
  Instant when;
};

/// The argument of a cell's `number`th tool call, which `echo` gives back.
inline std::string tool_mark(StepIndex step, std::size_t number) {
  return std::to_string(step) + '.' + std::to_string(number);
}

struct Injection {
  Fault fault;
  StepIndex step = 0;
  Target target;
  Duration began{};
  Duration ended{};
  /// Set, with the reason, if the target could not produce the fault.
  std::optional<std::string> skipped;
  /// For a fault of one host: that host, if it was running.
  HostLife host;
};

/// For this long after one kernel has run out of memory, a runner may take a `kill -9` of another
/// on the same machine for the same thing.
inline constexpr Duration oom_confusion = std::chrono::seconds{2};

/// What really happened on the machines, learnt without asking the host.
struct Truth {
  /// One kernel, or one throwaway process.
  struct Namespace {
    Target target;
    Duration born{};
    std::optional<Duration> died;
    /// A `Cause`, `closed` if Holdfast disposed of it, or empty where a real target can't tell.
    std::string cause;
    bool throwaway = false;
    /// The total time needed by exit handlers that have not finished.
    Duration exit_work{};
    // Only the simulator knows the rest.
    /// When it began to end in an orderly way.
    std::optional<Duration> ending;
    /// It has loaded a checkpoint.
    bool restored = false;
    /// A value has hung it as it was loaded.
    bool hung = false;
    /// When it last said that a load was going on.
    Duration load_moved{};
    /// Its index in `machines`, on a backend that makes them.
    std::optional<std::size_t> machine;
  };

  /// One machine that Holdfast asked for. Only the simulator records these.
  struct Machine {
    /// Its session, with no child.
    Target session;
    Duration requested{};
    std::optional<Duration> started;
    /// From then on it takes no new kernel.
    std::optional<Duration> ending;
    std::optional<Duration> ended;
    /// `removed` from outside, `time_limit`, `idle`, or `closed` by a command.
    std::string_view cause;
    /// The hosts whose commands made and closed it. Zero if that host had stopped waiting for it.
    HostLife made_by;
    HostLife closed_by;
  };

  /// One execution of a cell.
  struct Run {
    StepIndex step = 0;
    std::size_t space = 0;
    Duration started{};
    /// The `cwd` that names the directory in which it ran, or empty if none does.
    std::string directory;
    std::optional<Duration> ended;
    /// It reached the end of its actions.
    bool completed = false;
    std::string printed;
    /// A tool's reply was not the one to its own call.
    bool got_foreign_reply = false;
    /// Its `execution_count`, or 0 where a real target can't tell.
    std::uint64_t count = 0;
    /// If the history `keeps_variables`: those at its start, and at an end that its kernel
    /// survived.
    Variables found;
    std::optional<Variables> left;
  };

  /// One operation that a worker began.
  struct Work {
    StepIndex step = 0;
    std::size_t space = 0;
    Duration began{};
    /// When it was last given input.
    Duration moved{};
    /// Until then an upload has a staging folder.
    std::optional<Duration> ended;
    /// It succeeded: the file is in place, or the variable is set.
    bool done = false;
    /// It took for its whole input something else than what the caller had.
    bool took_wrong_input = false;
    std::string output;
    /// If the history `keeps_variables` and it is done: those before it, and after.
    Variables found;
    Variables left;
  };

  /// One checkpoint's folder. Only the simulator records these.
  struct Checkpoint {
    /// The kernel that made it.
    std::size_t space = 0;
    /// When a save was first committed in it.
    std::optional<Duration> committed;
    /// When a disposal removed it.
    std::optional<Duration> removed;
    /// When its disk was wiped or removed, or it had killed too many kernels to be tried again.
    std::optional<Duration> destroyed;
  };

  /// What became of the host's end of an operation.
  struct HostEnd {
    std::string written;
    /// When the disk last finished a read or a write.
    Duration moved{};
    std::optional<Duration> committed;
    std::optional<Duration> discarded;
    /// It was read, written or committed after its commit or its discard.
    bool used_after_end = false;
  };

  /// A thread that a cell left working.
  struct Job {
    std::size_t space = 0;
    /// The line that it prints when it is done, or empty.
    std::string text;
    std::optional<Duration> done;
  };

  /// One command as its host saw it. Only the simulator records these.
  struct Link {
    Target target;
    HostLife host;
    Duration opened{};
    /// Each time that its bytes reached the host, starting with its first whole frame.
    std::vector<Duration> heard;
    /// When it exited, or the host closed it.
    std::optional<Duration> closed;
    /// The host closed it because it seemed dead.
    bool distrusted = false;
  };

  /// An exception that `actor_throws` raised.
  struct ActorFailure {
    Target target;
    HostLife host;
    Duration time{};
  };

  std::vector<Namespace> namespaces;
  std::vector<Machine> machines;
  std::vector<Run> runs;
  std::vector<Work> works;
  std::vector<Checkpoint> checkpoints;
  std::map<StepIndex, HostEnd> host_ends;
  /// For each cell with `whole`: how many bytes of stdout its caller was told are missing.
  std::map<StepIndex, std::uint64_t> omitted;
  std::vector<Job> jobs;
  std::vector<Link> links;
  std::vector<ActorFailure> actor_failures;
  /// For each result that told of a loss: the namespace that the record on disk still gave as its
  /// owner's at that moment, if any. Only the simulator knows.
  std::map<StepIndex, std::size_t> recorded_at_loss;
  /// Owners whose record was destroyed when no host could have saved it, and since when.
  std::map<Target, Duration> forgotten;
  /// Whatever should have been gone at the end, in words.
  std::vector<std::string> leftovers;
  /// How far the times above may be off.
  Duration tolerance{};
};

/// All that the checkers judge, on any target.
struct History {
  std::string name;
  std::uint64_t seed = 0;
  Settings settings;
  /// The scenario's steps, then those that its faults and the healed phase added.
  std::deque<Step> steps;
  std::size_t scenario_steps = 0;
  bool separate_machines = false;
  std::set<std::size_t> hosts_without_checkpoints;
  /// Checkpoints are on, or some step copies variables.
  bool keeps_variables = false;

  std::vector<HistoryEvent> events;
  std::map<StepIndex, Call> calls;
  std::vector<Dispatch> dispatches;
  std::vector<Injection> injections;
  /// The calls that the target could not make, each with the reason.
  std::map<StepIndex, std::string> skipped_calls;
  Truth truth;
  /// When the last call had ended.
  Duration duration{};

  /// If the run made no progress: who waited for what.
  std::vector<std::string> stuck;
  /// Actors or hosts that ended abnormally.
  std::vector<std::string> breakdowns;
};

/// What `place` means to the host with that number: on separate machines each has its own `local`.
Target target_for(const History& history, const Place& place, std::size_t host);

Settings settings_of(const History& history, std::size_t host);

/// A hash of the events that is the same in every process and on every machine.
std::uint64_t hash_of(const History& history);
/// The history as a trace file.
std::string trace_text(const History& history);
/// The first line in which two traces differ, from both; empty if they don't.
std::optional<std::string> first_difference(std::string_view trace, std::string_view other);

} // namespace holdfast::faults
