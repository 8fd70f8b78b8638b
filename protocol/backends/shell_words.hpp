#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

/// Splits as `sh` would, and expands nothing. Throws `UsageError` for an open quote, or for an
/// operator such as `|`, which only a shell could honour.
std::vector<std::string> split_words(std::string_view line);

/// One word that sh, bash, zsh, fish and tcsh all read back as `text`. Only tcsh can't take a
/// newline in it.
std::string quote_word(std::string_view text);

} // namespace holdfast
