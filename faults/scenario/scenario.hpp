#pragma once

#include "protocol/model/request.hpp"

#include <span>
#include <string>
#include <vector>

/// Scenarios, the simulator, and the checkers of the promises. docs/scenarios.md has the format.
namespace holdfast::faults {

/// One line of a cell. The simulator interprets it; a real target gets it as Python.
struct Action {
  enum class Kind { set, get, print, sleep, tool, raise, exit, pad };

  Kind kind = Kind::print;
  /// The variable, the text to print or raise, or the tool.
  std::string text;
  /// For `set`: a JSON scalar.
  std::string value;
  Duration duration{};
  /// Prints, calls made at once, the exit code, or bytes of padding.
  std::size_t count = 1;
  /// A sleep that ignores interrupts.
  bool stubborn = false;
};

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
    // The machine.
    container_restart,
    container_pause,
    container_remove,
    no_fork,
    read_only_disk,
    disk_full,
    // One kernel.
    oom,
    kill,
    kill_supervisor,
    zombie,
    idle_exit,
    // The host.
    host_crash,
    host_exit,
    host_disk_full,
    power_cut,
    // The caller.
    tool_slow,
    tool_silent,
    interrupt,
    cancel,
    close,
  };

  Kind kind = Kind::ssh_drop;
  /// Within `during`: the protocol step that sets it off, or empty for the call itself.
  std::string_view at;
  /// How long after that it strikes.
  Duration after{};
  /// How long it lasts. Empty means the kind's own default.
  std::optional<Duration> lasts;
  /// Empty means that of its cell, or of the latest one.
  std::optional<Place> place;
  /// For `container_restart`: the kernels' files go too.
  bool wipe = false;
  /// Guessed from a trace, rather than seen.
  bool inferred = false;
};

/// Stands for "until the scenario's faults end".
inline constexpr Duration until_healed = std::chrono::hours{24};

Duration duration_of(const Fault& fault);
/// Whether it can keep a host from reaching a machine.
bool hampers_link(Fault::Kind kind);

struct Step {
  enum class Kind {
    cell,
    /// The `wait` request: fetches the latest cell's result.
    result,
    interrupt,
    close,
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
  bool stream = false;

  Fault fault;
  Duration pause{};
  std::vector<Fault> during;
  /// The next step does not wait for this one.
  bool background = false;
  /// JSON objects, or empty: a subset of the answer that must come, and one that was once seen.
  std::string expect;
  std::string observed;

  [[nodiscard]] bool is_call() const { return kind <= Kind::close; }
};

/// The simulator imitates ssh unless a scenario names another backend.
Settings default_settings();

struct Scenario {
  std::string name;
  /// Decides the simulator's schedule and latencies.
  std::uint64_t seed = 1;
  Settings settings = default_settings();
  std::vector<Step> steps;
};

inline Target target_of(const Place& place, const Settings& settings) {
  return {place.owner, place.backend.value_or(settings.backend)};
}

// The names in files, each in the order of its enum.
std::span<const std::string_view> action_names();
std::span<const std::string_view> fault_names();
std::span<const std::string_view> step_names();
std::string_view name_of(Fault::Kind kind);

/// The protocol steps that `at` can name, which are events of the history, in their usual order.
std::span<const std::string_view> moment_names();
/// `echo` answers at once, `slow` after a second, `fail` with an error, and `never` not at all.
std::span<const std::string_view> tool_names();

/// The tools that `actions` call, which is what a cell is offered unless it says otherwise.
std::vector<Tool> tools_called_by(const std::vector<Action>& actions);
Tool harness_tool(std::string name);

} // namespace holdfast::faults
