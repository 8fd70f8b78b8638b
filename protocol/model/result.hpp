#pragma once

#include "protocol/model/time.hpp"

#include <cstdint>
#include <map>
#include <optional>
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
};

/// The names that users see.
std::string_view name_of(Status status);
std::string_view name_of(Ran ran);
std::string_view name_of(KernelMode mode);
std::string_view name_of(ErrorCode code);
std::string_view name_of(Cause cause);
std::optional<Cause> cause_named(std::string_view name);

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
  std::uint64_t tool_calls_made = 0;
  Duration duration{};
  KernelReport kernel;
  bool stdout_truncated = false;
  std::uint64_t stdout_bytes_total = 0;
  std::uint64_t stdout_bytes_captured = 0;
  std::uint64_t stdout_bytes_omitted = 0;
  std::string stdout_spill_path;
};

/// The result as one line of JSON.
std::string to_json(const Result& result);

} // namespace holdfast
