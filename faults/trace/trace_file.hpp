#pragma once

#include "protocol/base/event.hpp"
#include "protocol/base/time.hpp"

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>

namespace holdfast::faults {

namespace trace_limits {
/// The largest trace that is read: three times what a state directory keeps.
inline constexpr std::size_t bytes = std::size_t{64} << 20U;
/// Far above any line that a host writes. A longer one counts as damaged.
inline constexpr std::size_t line_bytes = std::size_t{64} << 10U;
inline constexpr std::size_t depth = 8;
} // namespace trace_limits

struct TracedEvent : Event {
  /// Since the trace's first event, on one clock for all hosts. No two events share a time.
  Duration time{};
  /// The host that logged the event. Empty for an event of the machines or the player.
  std::string host;

  /// The fact, if it is there and has that type. Every number is a `double`.
  template <class Value> [[nodiscard]] std::optional<Value> fact(std::string_view key) const {
    for (const auto& [name, value] : facts) {
      if (name == key && std::holds_alternative<Value>(value)) {
        return std::get<Value>(value);
      }
    }
    return std::nullopt;
  }
  [[nodiscard]] bool flag(std::string_view key) const { return fact<bool>(key).value_or(false); }
  [[nodiscard]] std::string word(std::string_view key) const {
    return fact<std::string>(key).value_or("");
  }
  /// Empty unless it is a time that a host could have written.
  [[nodiscard]] std::optional<Duration> seconds(std::string_view key) const;
};

struct TraceFile {
  /// The events in the order of time, without the headers.
  std::vector<TracedEvent> events;
  /// A replay wrote it, so all hosts are on one clock, and the promises were checked.
  bool replayed = false;
  std::string scenario;
  /// Seconds since 1970 at time zero, if a real host wrote it.
  std::optional<double> wall_time;
  /// Lines that were cut off, or hold no event.
  std::size_t damaged_lines = 0;
  /// The format of each host's lines, as its header gives it. A replay's header names no host.
  std::map<std::string, double> formats;
  /// Owns the strings that the events' views point at.
  std::shared_ptr<std::set<std::string>> words = std::make_shared<std::set<std::string>>();
};

/// Skips damaged lines. Throws `UsageError` if there is no event at all, or the format is newer.
TraceFile parse_trace(std::string_view text);

/// Merges files. A directory stands for its rotating traces, and a state directory for those in it.
TraceFile read_traces(const std::vector<std::string>& paths);

} // namespace holdfast::faults
