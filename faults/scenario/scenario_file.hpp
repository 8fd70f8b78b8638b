#pragma once

#include "faults/scenario/scenario.hpp"

#include <filesystem>

namespace holdfast::faults {

inline constexpr std::size_t scenario_format = 3;

/// Bounds on a scenario file: far above what a person writes, and small enough to play in seconds.
namespace scenario_limits {
inline constexpr std::size_t file_bytes = std::size_t{8} << 20U;
inline constexpr std::size_t depth = 32;
inline constexpr std::size_t steps = 10'000;
/// The most actions in a cell, and the most faults during one.
inline constexpr std::size_t list_items = 1000;
inline constexpr std::size_t hosts = 8;
inline constexpr std::size_t calls_at_once = 64;
/// The most bytes that one `print` or `pad` may make, or one operation may move.
inline constexpr std::size_t action_bytes = 2'000'000;
/// The most bytes that all actions may make together. The simulator keeps every byte, to judge the
/// results.
inline constexpr std::size_t total_bytes = 64'000'000;
/// All `wait` steps together, so that the clock stays far from overflowing.
inline constexpr auto total_wait = std::chrono::hours{87600};
/// Messages and timers of one simulated run: some seconds of work, and under a gigabyte.
inline constexpr std::uint64_t simulator_turns = 4'000'000;
inline constexpr auto simulated_time = 10 * total_wait;
/// The lowest rate of a `slow_link`, in bytes a second. Any slower, and one packet takes longer
/// than a link may be silent.
inline constexpr std::size_t slowest_rate = 2'000;
/// The lowest `output_cap`. The runner's smallest reply has to fit, with its frames' overhead.
inline constexpr std::size_t smallest_cap = 8'000;
} // namespace scenario_limits

/// Accepts a BOM, CRLF and comments. Throws `UsageError`, which names the place.
Scenario parse_scenario(std::string_view text);
/// Reads and parses a file. Each error message begins with the file's name.
Scenario read_scenario(const std::filesystem::path& file);

/// The scenario as JSON with one step on each line, leaving out whatever has its default.
std::string scenario_text(const Scenario& scenario);
/// Throws `UsageError`.
void write_scenario(const Scenario& scenario, const std::filesystem::path& file);

} // namespace holdfast::faults
