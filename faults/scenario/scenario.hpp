#pragma once

#include "protocol/schema/request.hpp"

#include <set>
#include <span>
#include <string>
#include <vector>

/// Scenarios, the simulator, and the checkers of the promises. docs/scenarios.md has the format.
namespace holdfast::faults {

/// One line of a cell. The simulator interprets it; a real target gets it as Python.
struct Action {
  enum class Kind { set, get, print, sleep, tool, raise, exit, at_exit, job, pad };

  Kind kind = Kind::print;
  /// The variable, the text to print or raise, the tool, or what a job prints when it is done.
  std::string text;
  /// For `set`: a JSON scalar.
  std::string value;
  Duration duration{};
  /// How many times to print, how many tool calls to make at once, the exit code, or the bytes of
  /// padding.
  std::size_t count = 1;
  /// A sleep that ignores interrupts.
  bool stubborn = false;
};

/// The value of a variable that every kernel is passed from its machine's environment. No host has
/// it and no rule matches it, so it is masked only if the far side reports it.
inline constexpr std::string_view far_secret = "amber-lantern-quay";
/// A secret that nobody has named, and that only its shape gives away.
inline constexpr std::string_view shaped_secret = "ghp_0123456789abcdefghijABCDEFGHIJ012345";
/// A `cwd` that exists on no machine.
inline constexpr std::string_view missing_directory = "/missing";

// Values that stand for objects which give a checkpoint trouble.
inline constexpr std::string_view unsavable_value = "<socket>";
inline constexpr std::string_view slowly_saved_value = "<slow to save>";
inline constexpr std::string_view killing_value = "<kills its loader>";
inline constexpr std::string_view hanging_value = "<hangs its loader>";

/// What Python's `print` makes of a `set` action's value.
std::string printed_form(const Action& set);

/// Whose kernel, and on which machine. An empty `backend` is the scenario's own.
struct Place {
  Owner owner;
  std::optional<BackendAddress> backend;
};

struct Fault {
  enum class Kind {
    // The link.
    ssh_drop,
    ssh_stall,
    ssh_blackhole,
    connection_refused,
    reply_lost,
    late_request,
    repeated_request,
    split_output,
    truncated_output,
    noisy_output,
    slow_link,
    output_cap,
    drop_exits_zero,
    // The machine.
    container_restart,
    container_pause,
    container_remove,
    no_fork,
    read_only_disk,
    disk_full,
    kernel_dies_with_command,
    // The machines that Holdfast makes.
    machine_queued,
    machine_refused,
    machine_removed,
    time_limit,
    // One kernel.
    oom,
    kill,
    kill_supervisor,
    zombie,
    idle_exit,
    repeated_tool_call,
    wrong_token,
    wrong_incarnation,
    // The host.
    host_crash,
    host_exit,
    host_disk_full,
    power_cut,
    host_suspend,
    clock_jump,
    state_dir_slow,
    state_dir_deleted,
    actor_throws,
    // The caller.
    tool_slow,
    tool_silent,
    late_cancel,
    interrupt,
    cancel,
    close,
  };

  enum class Actor { session, kernel, poller };

  Kind kind = Kind::ssh_drop;
  /// Within `during`: the protocol step that sets it off, or empty for the call itself.
  std::string_view at;
  /// The delay from that step to the fault.
  Duration after{};
  /// How long it lasts. Empty means the kind's own default.
  std::optional<Duration> lasts;
  /// Whose kernel or machine it hits. Empty means that of its own call, or of the latest cell.
  std::optional<Place> place;
  /// For `container_restart`: the kernels' files go too.
  bool wipe = false;
  /// Guessed from a trace, rather than seen.
  bool inferred = false;
  /// For `interrupt`: it kills the kernel instead of asking the cell to stop.
  bool force = false;
  /// For `slow_link`: bytes a second, shared by all of a backend's links in both directions.
  std::size_t rate = 50'000;
  /// For `output_cap`: the most output that one command gives back.
  std::size_t bytes = 16'000;
  /// For `clock_jump`: how far, forwards or back. For `state_dir_slow`: how long each access takes.
  Duration by = std::chrono::seconds{1};
  /// For `clock_jump`: the date changes on the kernel's machine, and not on the host's.
  bool far = false;
  /// For `host_suspend`: the whole machine sleeps, so the monotonic clock stands still too.
  bool asleep = false;
  /// For `actor_throws`: which of the owner's actors.
  Actor actor = Actor::session;
};

/// Stands for "until the scenario's faults end".
inline constexpr Duration until_healed = std::chrono::hours{24};

Duration duration_of(const Fault& fault);
/// Whether the fault can keep a host from reaching a machine.
bool hampers_link(Fault::Kind kind);

/// What an `upload`, `download`, `set` or `get` moves.
struct Cargo {
  /// How the host's disk behaves for this operation alone.
  enum class Disk {
    sound,
    /// Each read and write takes a while.
    slow,
    /// The first read or write does not return until the faults end.
    stuck,
    /// The same for the commit.
    stuck_at_end,
    /// Reading or writing fails halfway.
    full,
  };

  /// For `set` and `get`: the variable.
  std::string name;
  /// For `set`: how its value begins.
  std::string text;
  /// The size of a file, or that to which a value is padded.
  std::size_t bytes = 0;
  Disk disk = Disk::sound;
};

struct Step {
  enum class Kind {
    cell,
    /// The `wait` request: fetches the latest cell's result.
    result,
    interrupt,
    close,
    upload,
    download,
    set,
    get,
    save,
    /// Loads what the latest successful `save` wrote.
    restore,
    /// Its place is the child's.
    fork,
    fault,
    wait,
    /// Waits for the calls that were left in the background.
    join,
  };

  Kind kind = Kind::cell;
  /// Which of the hosts that share the state directory acts, from 1.
  std::size_t host = 1;
  Place place;

  /// For `cell`. Its target and code are left empty, and `wait` is also used by `result`.
  CellRequest request;
  std::vector<Action> actions;
  /// The `repr` of the cell's last expression, or empty. Only wire transcripts give a cell one.
  std::string value;
  bool stream = false;
  /// The caller asks for all of the cell's stdout, as it was written.
  bool whole = false;
  /// For `interrupt`: it kills the kernel instead of asking the cell to stop.
  bool force = false;
  Cargo cargo;

  Fault fault;
  Duration pause{};
  std::vector<Fault> during;
  /// The next step does not wait for this one.
  bool background = false;
  /// Each is a JSON object or empty. `expect` is a subset that the answer must have, and `observed`
  /// one that a trace showed.
  std::string expect;
  std::string observed;

  [[nodiscard]] bool gets_result() const { return kind == Kind::cell || kind == Kind::result; }
  [[nodiscard]] bool is_operation() const { return kind >= Kind::upload && kind <= Kind::fork; }
  [[nodiscard]] bool replaces_kernel() const { return kind == Kind::restore || kind == Kind::fork; }
  [[nodiscard]] bool copies_variables() const { return kind == Kind::save || replaces_kernel(); }
  [[nodiscard]] bool has_input() const {
    return kind == Kind::upload || kind == Kind::set || replaces_kernel();
  }
  [[nodiscard]] bool names_variable() const { return kind == Kind::set || kind == Kind::get; }
  /// Whether it starts a kernel if its owner has none.
  [[nodiscard]] bool needs_kernel() const { return kind == Kind::cell || is_operation(); }
  [[nodiscard]] bool is_call() const { return kind < Kind::fault; }
};

/// The simulator imitates ssh unless a scenario names another backend.
Settings default_settings();

struct Scenario {
  std::string name;
  /// Decides the simulator's schedule and latencies.
  std::uint64_t seed = 1;
  Settings settings = default_settings();
  std::vector<Step> steps;
  /// Each host runs on a machine of its own. They share a home directory, but each has its own
  /// `local`.
  bool separate_machines = false;
  /// These hosts have `checkpoint` off, whatever the settings say.
  std::set<std::size_t> hosts_without_checkpoints;
};

/// The cell's own time limit, or else the one in the settings.
inline Duration timeout_of(const Step& step, const Settings& settings) {
  return step.request.timeout.value_or(settings.timeout);
}

inline Target target_of(const Place& place, const Settings& settings) {
  return {place.owner, place.backend.value_or(settings.backend)};
}

// The names in files, each in the order of its enum.
std::span<const std::string_view> action_names();
std::span<const std::string_view> fault_names();
std::span<const std::string_view> step_names();
std::span<const std::string_view> actor_names();
std::span<const std::string_view> disk_names();
std::string_view name_of(Fault::Kind kind);

/// The protocol steps that `at` can name, which are events of the history, in their usual order.
std::span<const std::string_view> moment_names();
/// Those of them that a cell can pass, and those that an operation can.
std::span<const std::string_view> cell_moments();
std::span<const std::string_view> operation_moments();
/// Those that a call passes only when variables are loaded.
std::span<const std::string_view> restore_moments();
/// `echo` answers at once, `slow` after a second, `fail` with an error, and `never` not at all.
std::span<const std::string_view> tool_names();

/// The tools that `actions` call, which is what a cell is offered unless it says otherwise.
std::vector<Tool> tools_called_by(const std::vector<Action>& actions);
Tool harness_tool(std::string name);

} // namespace holdfast::faults
