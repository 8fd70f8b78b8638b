#pragma once

#include <chrono>
#include <string>

namespace holdfast {

using Duration = std::chrono::nanoseconds;

/// A reading of the world's monotonic clock. Only `World::now()` produces one.
using Time = std::chrono::time_point<std::chrono::steady_clock, Duration>;

/// Calendar time, for what must mean the same to another host.
using WallTime = std::chrono::time_point<std::chrono::system_clock, std::chrono::milliseconds>;

constexpr double to_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

/// `seconds` must lie within `limits::longest_time`.
constexpr Duration from_seconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

/// For messages: "2 s", "0.25 s".
std::string describe(Duration duration);

} // namespace holdfast
