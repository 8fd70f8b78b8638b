#pragma once

#include "protocol/backends/failure.hpp"
#include "protocol/schema/record.hpp"

// The sentences of results. Each says what happened, whether state survived, and what to do next.
namespace holdfast::notes {

/// How the sentence about a fallback begins. It is the last of its note.
inline constexpr std::string_view fallback_opening = "No kernel could be started";

/// Reasons for `not_started`.
inline constexpr std::string_view cancelled = "The cell was cancelled";
inline constexpr std::string_view session_closed = "The cell's session was closed";
std::string not_started(std::string_view reason);

/// "The kernel was killed by signal 9 (SIGKILL)."
std::string death(const Death& death);
std::string loss(const Death& cause);
std::string abandoned();
/// One of these follows the sentence about a death.
inline constexpr std::string_view variables_gone =
    "Its variables, imports and definitions are gone: run again whatever set them up.";
inline constexpr std::string_view variables_to_be_restored =
    "The next cell starts from the last checkpoint if there is one, and says what came back.";
inline constexpr std::string_view variables_restored_on_request =
    "The next cell starts clean, or from the last checkpoint if it has `--checkpoint auto`.";
std::string throwaway_untold();
std::string fallback(std::string_view reason);
/// The reason for a fallback when new kernels do not last until their first cell.
std::string kernels_die(const Death& last);
std::string kept(bool link_works);

std::string timeout(std::optional<Duration> limit, bool killed);
std::string interrupted(bool killed);
std::string damaged_record(std::string_view location, const RecordError& error,
                           std::string_view nothing_done);

/// Empty if the kernel was started as the call asks.
std::string mismatch(const LiveKernel& kernel, const CellRequest& request,
                     const Settings& settings);

/// Adds a sentence, with a blank before it if needed.
void append(std::string& note, std::string_view sentence);

} // namespace holdfast::notes
