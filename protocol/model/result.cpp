#include "protocol/model/result.hpp"

#include "protocol/model/json_text.hpp"

#include <algorithm>
#include <array>

namespace holdfast {
namespace {

using namespace std::string_view_literals;

// Each table follows the order of its enum.
constexpr std::array status_names{"success"sv, "error"sv, "timeout"sv, "interrupted"sv,
                                  "running"sv};
constexpr std::array ran_names{"yes"sv, "no"sv, "unknown"sv};
constexpr std::array mode_names{"session"sv, "per_call"sv};
constexpr std::array error_names{"exception"sv,    "timeout"sv,     "interrupted"sv,
                                 "kernel_died"sv,  "unreachable"sv, "no_python"sv,
                                 "start_failed"sv, "busy"sv,        "no_cell"sv};
constexpr std::array cause_names{"oom"sv,         "signal"sv,  "exit"sv,      "idle"sv,
                                 "evicted"sv,     "timeout"sv, "interrupt"sv, "restart"sv,
                                 "unreachable"sv, "unknown"sv};

std::string to_json(const KernelReport& kernel) {
  JsonObject json;
  json.text("mode", name_of(kernel.mode))
      .flag("remote", kernel.remote)
      .flag("reused", kernel.reused)
      .count("execution_count", kernel.execution_count)
      .flag("state_reset", kernel.state_reset)
      .flag("state_lost", kernel.state_lost)
      .flag("ended", kernel.ended);
  if (kernel.cause) {
    json.text("cause", name_of(*kernel.cause));
  }
  if (!kernel.note.empty()) {
    json.text("note", kernel.note);
  }
  return json.finish();
}

std::string display_json(const Display& display) {
  JsonObject json;
  for (const auto& [type, content] : display) {
    json.text(type, content);
  }
  return json.finish();
}

} // namespace

std::string_view name_of(Status status) {
  return status_names.at(static_cast<std::size_t>(status));
}

std::string_view name_of(Ran ran) {
  return ran_names.at(static_cast<std::size_t>(ran));
}

std::string_view name_of(KernelMode mode) {
  return mode_names.at(static_cast<std::size_t>(mode));
}

std::string_view name_of(ErrorCode code) {
  return error_names.at(static_cast<std::size_t>(code));
}

std::string_view name_of(Cause cause) {
  return cause_names.at(static_cast<std::size_t>(cause));
}

std::optional<Cause> cause_named(std::string_view name) {
  const auto* found = std::find(cause_names.begin(), cause_names.end(), name);
  if (found == cause_names.end()) {
    return std::nullopt;
  }
  return static_cast<Cause>(found - cause_names.begin());
}

std::string to_json(const Result& result) {
  JsonObject json;
  json.text("status", name_of(result.status))
      .text("ran", name_of(result.ran))
      .text("cell_id", result.cell_id)
      .text("output", result.output);
  if (result.value) {
    json.text("value", *result.value);
  }
  if (result.error_code) {
    json.text("error", result.error).text("error_code", name_of(*result.error_code));
  }
  if (!result.displays.empty()) {
    json.raw("displays", json_array(result.displays, display_json));
  }
  if (!result.background_output.empty()) {
    json.text("background_output", result.background_output);
  }
  json.count("tool_calls_made", result.tool_calls_made)
      .seconds("duration_seconds", std::chrono::round<std::chrono::microseconds>(result.duration))
      .raw("kernel", to_json(result.kernel))
      .flag("stdout_truncated", result.stdout_truncated)
      .count("stdout_bytes_total", result.stdout_bytes_total)
      .count("stdout_bytes_captured", result.stdout_bytes_captured)
      .count("stdout_bytes_omitted", result.stdout_bytes_omitted);
  if (!result.stdout_spill_path.empty()) {
    json.text("stdout_spill_path", result.stdout_spill_path);
  }
  return json.finish();
}

} // namespace holdfast
