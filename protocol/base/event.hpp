#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace holdfast {

using Fact = std::variant<bool, std::int64_t, double, std::string>;
using Facts = std::vector<std::pair<std::string_view, Fact>>;

/// One line of the history. It never holds code, output or tool data. The world adds the time.
/// The views must outlive it; the actors give string literals.
struct Event {
  /// `host`, `session`, `kernel`, `backend` or `poller`; a replay has more.
  std::string_view actor;
  /// What happened, such as `cell_started`; docs/traces.md lists them.
  std::string_view what;
  /// The owner's name, or empty.
  std::string owner;
  /// The cell's id, or empty.
  std::string cell;
  Facts facts;
};

inline constexpr std::int64_t trace_format = 2;

} // namespace holdfast
