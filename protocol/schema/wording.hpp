#pragma once

#include <span>
#include <string>
#include <string_view>

namespace holdfast {

/// `text` on one line that is safe for a terminal: control and invalid bytes become `\xNN`.
std::string printable(std::string_view text);

/// A user's word for a message: printable, shortened, and in single quotes.
std::string in_quotes(std::string_view word);

/// "; did you mean 'ssh_drop'?" if one of `known` is close to `word`, else nothing.
std::string did_you_mean(std::string_view word, std::span<const std::string_view> known);

/// `text` with U+FFFD in place of each byte that is not UTF-8.
std::string replace_invalid_utf8(std::string_view text);

} // namespace holdfast
