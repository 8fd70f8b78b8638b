#pragma once

#include <optional>
#include <string_view>

namespace holdfast::cli {

enum class Statement {
  /// Only white space and comments.
  empty,
  unfinished,
  /// Also one that is wrong, whatever follows: Python will say why.
  complete,
};

/// What Python's own prompt would make of these lines, each of which ends with a newline.
Statement judge_statement(std::string_view lines);

/// The same for lines that came in one piece, and may be several statements with empty lines in
/// them. Only the last line tells whether a block is still open.
Statement judge_pasted(std::string_view lines);

/// Whether the text that follows an empty line is still part of the block before it. Empty if the
/// text is too short to tell.
std::optional<bool> continues_block(std::string_view text);

} // namespace holdfast::cli
