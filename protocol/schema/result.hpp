#pragma once

#include "protocol/base/time.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

enum class Status { success, error, timeout, interrupted, running };
enum class Ran { yes, no, unknown };
enum class KernelMode { session, per_call };

enum class ErrorCode {
  exception,
  timeout,
  interrupted,
  kernel_died,
  unreachable,
  no_python,
  start_failed,
  busy,
  /// Only from `wait`: the owner has no cell whose result is still kept.
  no_cell,
  /// An actor of this owner failed, which is a bug in Holdfast.
  internal,
  /// The variables came from a checkpoint that lacks later work, and no result had said so.
  restored_stale,
  /// The machine is queued, or is pulling its image.
  pending,
};

enum class Cause {
  oom,
  signal,
  exit,
  idle,
  evicted,
  timeout,
  interrupt,
  restart,
  unreachable,
  unknown,
  removed,
  time_limit,
};

/// The names that users see.
std::string_view name_of(Status status);
std::string_view name_of(Ran ran);
std::string_view name_of(KernelMode mode);
std::string_view name_of(ErrorCode code);
std::string_view name_of(Cause cause);
std::optional<Cause> cause_named(std::string_view name);

/// Why a cell got a throwaway process in place of a kernel.
struct FallbackReason {
  std::string reason;
  bool nowhere_to_write = false;
};

/// A variable that a checkpoint or a saved file did not bring back.
struct LostName {
  std::string name;
  std::string reason;

  friend bool operator==(const LostName&, const LostName&) = default;
};

/// What a new kernel got from a checkpoint.
struct Restored {
  /// The `execution_count` of the last cell that the checkpoint holds.
  std::uint64_t cell = 0;
  /// Later cells that ran to their end.
  std::uint64_t cells_missed = 0;
  std::uint64_t names = 0;
  std::vector<LostName> lost;
  /// Later `set` operations.
  std::uint64_t values_missed = 0;

  [[nodiscard]] bool stale() const { return cells_missed > 0 || values_missed > 0; }
  friend bool operator==(const Restored&, const Restored&) = default;
};

struct KernelReport {
  KernelMode mode = KernelMode::session;
  bool remote = false;
  bool reused = false;
  std::uint64_t execution_count = 0;
  bool state_reset = false;
  bool state_lost = false;
  bool ended = false;
  std::optional<Cause> cause;
  std::string note;
  /// For the front ends in this process. The JSON has it only as a sentence of `note`.
  std::optional<FallbackReason> fallback;
  /// With a kernel's first cell, for the text that introduces the kernel. The JSON has neither.
  std::string python_version;
  /// Where the kernel started. Empty if an earlier Holdfast started it.
  std::string directory;
  /// With a kernel's first cell: it was given variables before that. The JSON does not have it.
  bool began_with_variables = false;
  std::optional<Restored> restored;
};

/// Stands between stdout and stderr in a result's `output`.
inline constexpr std::string_view stderr_heading = "\n--- stderr ---\n";

struct UncutOutput {
  std::string out;
  std::string err;
};

/// What front ends in this process need to take `output` apart. The JSON has none of it.
struct OutputParts {
  /// Where `stderr_heading` is, if stderr has any text. A cell may print such a heading itself.
  std::optional<std::size_t> heading_at;
  bool stdout_redrawn = false;
  bool stderr_redrawn = false;
  /// Set if `output` was cut and the cell has been reported as running, to tell what is new.
  std::shared_ptr<const UncutOutput> uncut;
};

/// MIME type to content; base64 for binary types.
using Display = std::map<std::string, std::string>;

/// What a call ends with. Every text in it is valid UTF-8, cleaned and bounded.
struct Result {
  Status status = Status::error;
  Ran ran = Ran::no;
  std::string cell_id;
  std::string output;
  std::optional<std::string> value;
  std::string error;
  std::optional<ErrorCode> error_code;
  std::vector<Display> displays;
  std::string background_output;
  /// How many secrets were replaced in the texts above.
  std::uint64_t masked = 0;
  std::uint64_t tool_calls_made = 0;
  Duration duration{};
  KernelReport kernel;
  bool stdout_truncated = false;
  std::uint64_t stdout_bytes_total = 0;
  std::uint64_t stdout_bytes_captured = 0;
  std::uint64_t stdout_bytes_omitted = 0;
  std::string stdout_spill_path;
  OutputParts output_parts;
};

/// The two parts of `output`, without the heading.
std::string_view stdout_of(const Result& result);
std::string_view stderr_of(const Result& result);

/// Whether the call failed in a way that may leave its cell running.
bool may_have_left_its_cell(const Result& result);

/// The result as one line of JSON.
std::string to_json(const Result& result);

/// All the names of an enum, in its order.
std::span<const std::string_view> words_of(Status);
std::span<const std::string_view> words_of(Ran);
std::span<const std::string_view> words_of(KernelMode);
std::span<const std::string_view> words_of(ErrorCode);
std::span<const std::string_view> words_of(Cause);

/// When a result's JSON has a key.
enum class Presence {
  always,
  /// Unless the value is empty, zero or false.
  if_set,
  /// Whenever it has `error_code`.
  on_error,
};

/// The one list of a result's keys, in the order in which they are written. For each, it calls
/// `visit` with the key, its presence, and that member of each of `results`. The public library's
/// `Result` is walked beside this one, so it does not compile if it lacks a member.
template <class Visit, class... Results>
void for_each_result_key(Visit visit, Results&... results) {
  visit("status", Presence::always, results.status...);
  visit("ran", Presence::always, results.ran...);
  visit("cell_id", Presence::always, results.cell_id...);
  visit("output", Presence::always, results.output...);
  visit("value", Presence::if_set, results.value...);
  visit("error", Presence::on_error, results.error...);
  visit("error_code", Presence::if_set, results.error_code...);
  visit("displays", Presence::if_set, results.displays...);
  visit("background_output", Presence::if_set, results.background_output...);
  visit("masked", Presence::if_set, results.masked...);
  visit("tool_calls_made", Presence::always, results.tool_calls_made...);
  visit("duration_seconds", Presence::always, results.duration...);
  visit("kernel", Presence::always, results.kernel...);
  visit("stdout_truncated", Presence::always, results.stdout_truncated...);
  visit("stdout_bytes_total", Presence::always, results.stdout_bytes_total...);
  visit("stdout_bytes_captured", Presence::always, results.stdout_bytes_captured...);
  visit("stdout_bytes_omitted", Presence::always, results.stdout_bytes_omitted...);
  visit("stdout_spill_path", Presence::if_set, results.stdout_spill_path...);
}

/// The same for the keys under `kernel`.
template <class Visit, class... Kernels>
void for_each_kernel_key(Visit visit, Kernels&... kernels) {
  visit("mode", Presence::always, kernels.mode...);
  visit("remote", Presence::always, kernels.remote...);
  visit("reused", Presence::always, kernels.reused...);
  visit("execution_count", Presence::always, kernels.execution_count...);
  visit("state_reset", Presence::always, kernels.state_reset...);
  visit("state_lost", Presence::always, kernels.state_lost...);
  visit("ended", Presence::always, kernels.ended...);
  visit("cause", Presence::if_set, kernels.cause...);
  visit("note", Presence::if_set, kernels.note...);
  visit("restored", Presence::if_set, kernels.restored...);
}

/// The same for the keys under `restored`.
template <class Visit, class... All> void for_each_restored_key(Visit visit, All&... restored) {
  visit("cell", Presence::always, restored.cell...);
  visit("cells_missed", Presence::always, restored.cells_missed...);
  visit("names", Presence::always, restored.names...);
  visit("lost", Presence::always, restored.lost...);
  visit("values_missed", Presence::if_set, restored.values_missed...);
}

} // namespace holdfast
