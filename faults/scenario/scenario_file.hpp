#pragma once

#include "faults/scenario/scenario.hpp"

#include <filesystem>

namespace holdfast::faults {

inline constexpr std::size_t scenario_format = 1;

/// Bounds on a scenario file: far above any story, and small enough to play in seconds.
namespace scenario_limits {
inline constexpr std::size_t file_bytes = std::size_t{8} << 20U;
inline constexpr std::size_t depth = 32;
inline constexpr std::size_t steps = 10'000;
/// Actions of a cell, and faults during it.
inline constexpr std::size_t list_items = 1000;
inline constexpr std::size_t hosts = 8;
inline constexpr std::size_t calls_at_once = 64;
/// What one `print` or `pad` makes.
inline constexpr std::size_t action_bytes = 2'000'000;
/// What all of them make, with each `get`. The simulator keeps every byte, to judge the results.
inline constexpr std::size_t total_bytes = 64'000'000;
/// All `wait` steps together, so that the clock stays far from overflowing.
inline constexpr auto total_wait = std::chrono::hours{87600};
/// Messages and timers of one simulated run: some seconds of work, and under a gigabyte.
inline constexpr std::uint64_t simulator_turns = 4'000'000;
inline constexpr auto simulated_time = 10 * total_wait;
} // namespace scenario_limits

/// Accepts a BOM, CRLF and comments. Throws `UsageError`, which names the place.
Scenario parse_scenario(std::string_view text);
/// The same, with the file's name in each message.
Scenario read_scenario(const std::filesystem::path& file);

/// A step a line, leaving out whatever has its default.
std::string scenario_text(const Scenario& scenario);
/// Throws `UsageError`.
void write_scenario(const Scenario& scenario, const std::filesystem::path& file);

} // namespace holdfast::faults
