#pragma once

#include "protocol/backends/backend_address.hpp"
#include "protocol/base/time.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

enum class Wire { stream, files };
enum class OnTimeout { kill, interrupt };
enum class OnUnreachable { abandon, keep };
enum class Mask { secrets, none };
enum class Checkpoint { automatic, off };

/// A size, which users may write with a unit: `500MB`, `2GiB`.
struct Bytes {
  std::uint64_t count = 0;
};

// The words that users write, each in the order of its enum.
inline constexpr std::array<std::string_view, 2> wire_names{"stream", "files"};
inline constexpr std::array<std::string_view, 2> on_timeout_names{"kill", "interrupt"};
inline constexpr std::array<std::string_view, 2> on_unreachable_names{"abandon", "keep"};
inline constexpr std::array<std::string_view, 2> mask_names{"secrets", "none"};
inline constexpr std::array<std::string_view, 2> checkpoint_names{"auto", "off"};

constexpr std::span<const std::string_view> words_of(Wire /*any*/) {
  return wire_names;
}

constexpr std::span<const std::string_view> words_of(OnTimeout /*any*/) {
  return on_timeout_names;
}

constexpr std::span<const std::string_view> words_of(OnUnreachable /*any*/) {
  return on_unreachable_names;
}

constexpr std::span<const std::string_view> words_of(Mask /*any*/) {
  return mask_names;
}

constexpr std::span<const std::string_view> words_of(Checkpoint /*any*/) {
  return checkpoint_names;
}

constexpr std::string_view name_of(Wire wire) {
  return wire_names.at(static_cast<std::size_t>(wire));
}

constexpr std::string_view name_of(OnTimeout policy) {
  return on_timeout_names.at(static_cast<std::size_t>(policy));
}

constexpr std::string_view name_of(OnUnreachable policy) {
  return on_unreachable_names.at(static_cast<std::size_t>(policy));
}

constexpr std::string_view name_of(Mask mask) {
  return mask_names.at(static_cast<std::size_t>(mask));
}

/// What the actors need to know. Front ends fill it from flags and the config file.
struct Settings {
  BackendAddress backend;
  /// Empty means `stream`. A `client` backend always uses `files`.
  std::optional<Wire> wire;
  Duration timeout = std::chrono::seconds{300};
  OnTimeout on_timeout = OnTimeout::kill;
  /// How long an interrupted cell may go on before its kernel is killed. Empty means never.
  std::optional<Duration> interrupt_grace;
  /// Empty means never.
  std::optional<Duration> idle_timeout = std::chrono::seconds{1800};
  /// True if the user chose `idle_timeout`. A default applies only to a new kernel.
  bool idle_timeout_given = false;
  Duration connect_timeout = std::chrono::seconds{20};
  Duration reconnect_grace = std::chrono::seconds{30};
  OnUnreachable on_unreachable = OnUnreachable::keep;
  std::size_t max_kernels = 64;
  std::size_t max_tool_calls = 50;
  std::size_t max_output_bytes = 50000;
  /// Empty means `python3` for a new kernel, and no objection to an existing one's.
  std::optional<std::string> python;
  std::optional<std::string> cwd;
  std::optional<std::string> remote_dir;
  /// Each `--pass-env` name, with the host's value if it has one.
  std::map<std::string, std::optional<std::string>> pass_env;
  /// Plain variables for cells. Their values are not masked.
  std::map<std::string, std::string> env;
  Mask mask = Mask::secrets;
  std::string tools_module = "holdfast_tools";
  Checkpoint checkpoint = Checkpoint::off;
  /// On the backend. Empty means the far side's default.
  std::optional<std::string> checkpoint_dir;
  Bytes checkpoint_max_bytes{std::uint64_t{2} << 30U};
  /// For the tool that makes a machine.
  std::vector<std::string> machine_arg;
};

/// Every setting: the actors' own, and those that only the real world needs.
struct AllSettings : Settings {
  std::optional<std::string> via;
  std::optional<std::string> ssh_config;
  std::optional<std::string> state_dir;
  std::string log_level = "warn";
  std::optional<std::string> trace;
};

/// Which files may hold a setting, besides the config file.
enum class Kept {
  /// For programs, paths and variables, which belong to one machine.
  nowhere,
  in_scenarios,
  /// And in scenarios. For what changes the outcome of a cell, and is no text of the user's.
  in_traces,
};

class InputField;

/// What a setting's type does not say about it.
struct SettingRow {
  /// With underscores; the flag has dashes.
  std::string_view name;
  /// Stands for the value in help.
  std::string_view placeholder;
  /// Help adds the default, unless that is empty.
  std::string_view help;
  Kept kept = Kept::nowhere;
  /// For a time or a count.
  bool zero_allowed = false;
  /// A path on the host, so `~` and a relative path are resolved first.
  bool host_path = false;
  /// Refuses more than the type does, with a `UsageError`.
  void (*check)(const InputField&) = nullptr;
};

void check_module_name(const InputField& field);
void check_log_level(const InputField& field);
void check_via(const InputField& field);

/// The one list of settings, in the order of help. For each, it calls `visit` with its row and that
/// member of each of `settings`. The public library's `Settings` is walked beside `AllSettings`, so
/// it does not compile if it lacks a member.
template <class Visit, class... All> void for_each_setting(Visit visit, All&... settings) {
  visit(SettingRow{.name = "backend",
                   .placeholder = "URI",
                   .help = backend_help(),
                   .kept = Kept::in_scenarios},
        settings.backend...);
  visit(SettingRow{.name = "machine_arg",
                   .placeholder = "ARG",
                   .help = "An argument for docker run, kubectl run or sbatch; may be repeated"},
        settings.machine_arg...);
  visit(SettingRow{.name = "via",
                   .placeholder = "ssh://HOST",
                   .help = "Run docker, kubectl or Slurm's tools on this host",
                   .check = check_via},
        settings.via...);
  visit(SettingRow{.name = "wire",
                   .placeholder = "stream|files",
                   .help = "One open command, or one command per exchange",
                   .kept = Kept::in_traces},
        settings.wire...);
  visit(SettingRow{.name = "timeout",
                   .placeholder = "TIME",
                   .help = "Time limit of a cell",
                   .kept = Kept::in_traces},
        settings.timeout...);
  visit(SettingRow{.name = "on_timeout",
                   .placeholder = "kill|interrupt",
                   .help = "'interrupt' first tries to keep the state",
                   .kept = Kept::in_traces},
        settings.on_timeout...);
  visit(SettingRow{.name = "interrupt_grace",
                   .placeholder = "TIME|never",
                   .help = "Kill the kernel if a cell goes on this long after an interrupt",
                   .kept = Kept::in_traces,
                   .zero_allowed = true},
        settings.interrupt_grace...);
  visit(SettingRow{.name = "idle_timeout",
                   .placeholder = "TIME|never",
                   .help = "A kernel exits after this long without work",
                   .kept = Kept::in_traces},
        settings.idle_timeout...);
  visit(SettingRow{.name = "connect_timeout",
                   .placeholder = "TIME",
                   .help = "Time to reach the backend and start or find the kernel",
                   .kept = Kept::in_traces},
        settings.connect_timeout...);
  visit(SettingRow{.name = "reconnect_grace",
                   .placeholder = "TIME",
                   .help = "How long a cell waits for a broken link",
                   .kept = Kept::in_traces,
                   .zero_allowed = true},
        settings.reconnect_grace...);
  visit(SettingRow{.name = "on_unreachable",
                   .placeholder = "abandon|keep",
                   .help = "What becomes of a kernel that stays out of reach",
                   .kept = Kept::in_traces},
        settings.on_unreachable...);
  visit(SettingRow{.name = "checkpoint",
                   .placeholder = "auto|off",
                   .help = "Save variables after cells, and restore them after a loss",
                   .kept = Kept::in_traces},
        settings.checkpoint...);
  visit(SettingRow{.name = "checkpoint_dir",
                   .placeholder = "DIR",
                   .help = "Where the backend keeps checkpoints (default: "
                           "$XDG_STATE_HOME/holdfast/checkpoints)"},
        settings.checkpoint_dir...);
  visit(SettingRow{.name = "checkpoint_max_bytes",
                   .placeholder = "SIZE",
                   .help = "Past this, a checkpoint leaves out the largest variables"},
        settings.checkpoint_max_bytes...);
  visit(SettingRow{.name = "max_kernels",
                   .placeholder = "N",
                   .help = "Past this many kernels, idle ones are evicted",
                   .kept = Kept::in_traces},
        settings.max_kernels...);
  visit(SettingRow{.name = "max_tool_calls",
                   .placeholder = "N",
                   .help = "Tool calls that one cell may make",
                   .kept = Kept::in_traces,
                   .zero_allowed = true},
        settings.max_tool_calls...);
  visit(SettingRow{.name = "max_output_bytes",
                   .placeholder = "N",
                   .help = "Output kept in a result; the rest goes to a file",
                   .kept = Kept::in_traces},
        settings.max_output_bytes...);
  visit(SettingRow{.name = "python",
                   .placeholder = "PROGRAM",
                   .help = "The interpreter on the backend (default: python3)"},
        settings.python...);
  visit(SettingRow{.name = "cwd",
                   .placeholder = "DIR",
                   .help = "The directory that cells run in (default: where commands start)"},
        settings.cwd...);
  visit(
      SettingRow{.name = "remote_dir",
                 .placeholder = "DIR",
                 .help =
                     "Where kernels keep their private files (default: $TMPDIR, /tmp or /dev/shm)"},
      settings.remote_dir...);
  visit(SettingRow{.name = "pass_env",
                   .placeholder = "NAME",
                   .help = "Let cells see this variable, even a secret one; may be repeated"},
        settings.pass_env...);
  visit(SettingRow{.name = "env",
                   .placeholder = "NAME=VALUE",
                   .help = "Set a plain variable for cells, not masked; may be repeated"},
        settings.env...);
  visit(SettingRow{.name = "mask",
                   .placeholder = "secrets|none",
                   .help = "What to hide in a cell's output"},
        settings.mask...);
  visit(SettingRow{.name = "tools_module",
                   .placeholder = "NAME",
                   .help = "The module that cells import tools from",
                   .kept = Kept::in_scenarios,
                   .check = check_module_name},
        settings.tools_module...);
  visit(SettingRow{.name = "ssh_config",
                   .placeholder = "FILE",
                   .help = "The config file for ssh (default: ssh's own)",
                   .host_path = true},
        settings.ssh_config...);
  visit(SettingRow{.name = "state_dir",
                   .placeholder = "DIR",
                   .help = "Where the host keeps its records (default: $XDG_STATE_HOME/holdfast)",
                   .host_path = true},
        settings.state_dir...);
  visit(SettingRow{.name = "log_level",
                   .placeholder = "LEVEL",
                   .help = "trace, debug, info, warn, error or off",
                   .check = check_log_level},
        settings.log_level...);
  visit(SettingRow{.name = "trace",
                   .placeholder = "FILE",
                   .help = "Write the event history here (default: in the state directory)",
                   .host_path = true},
        settings.trace...);
}

} // namespace holdfast
