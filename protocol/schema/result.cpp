#include "protocol/schema/result.hpp"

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
constexpr std::array error_names{"exception"sv,    "timeout"sv,        "interrupted"sv,
                                 "kernel_died"sv,  "unreachable"sv,    "no_python"sv,
                                 "start_failed"sv, "busy"sv,           "no_cell"sv,
                                 "internal"sv,     "restored_stale"sv, "pending"sv};
constexpr std::array cause_names{"oom"sv,         "signal"sv,  "exit"sv,      "idle"sv,
                                 "evicted"sv,     "timeout"sv, "interrupt"sv, "restart"sv,
                                 "unreachable"sv, "unknown"sv, "removed"sv,   "time_limit"sv};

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

std::string_view stdout_of(const Result& result) {
  return std::string_view(result.output)
      .substr(0, result.output_parts.heading_at.value_or(result.output.size()));
}

std::string_view stderr_of(const Result& result) {
  const auto& heading = result.output_parts.heading_at;
  return heading ? std::string_view(result.output).substr(*heading + stderr_heading.size()) : "";
}

bool may_have_left_its_cell(const Result& result) {
  return (result.error_code == ErrorCode::unreachable ||
          result.error_code == ErrorCode::internal) &&
         result.ran != Ran::no && !result.kernel.ended;
}

std::span<const std::string_view> words_of(Status /*any*/) {
  return status_names;
}

std::span<const std::string_view> words_of(Ran /*any*/) {
  return ran_names;
}

std::span<const std::string_view> words_of(KernelMode /*any*/) {
  return mode_names;
}

std::span<const std::string_view> words_of(ErrorCode /*any*/) {
  return error_names;
}

std::span<const std::string_view> words_of(Cause /*any*/) {
  return cause_names;
}

} // namespace holdfast
