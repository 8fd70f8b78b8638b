#pragma once

#include "protocol/backends/failure.hpp"

#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

// Finds the reason in what a transport's program has printed.
namespace holdfast {

using Outlook = TransportFailure::Outlook;

/// Why a transport did not start a command.
struct TransportRefusal {
  Outlook outlook;
  /// In the transport's own words; empty if it had none.
  std::string reason;
  /// False if the words explain the failure, but the command may have started all the same.
  bool never_connected = true;
  /// As in `TransportFailure`.
  ErrorCode code = ErrorCode::unreachable;
  Cause cause = Cause::removed;
};

/// Words that a transport says only before it has started the command.
struct KnownWords {
  std::string_view words;
  Outlook outlook;
};

/// The first entry of `tables` whose words are in `text`. The line that holds them is the reason.
std::optional<TransportRefusal>
find_refusal(std::initializer_list<std::span<const KnownWords>> tables, std::string_view text);

bool contains(std::string_view text, std::string_view part);
/// The lines that are not blank, without the white space around them.
std::vector<std::string_view> lines_of(std::string_view text);
/// The last two lines. They stay whole: cutting one before it is masked could expose a secret.
std::string last_lines(std::string_view text);
/// The first line that holds `words`, of which there must be one.
std::string line_with(std::string_view text, std::string_view words);

} // namespace holdfast
