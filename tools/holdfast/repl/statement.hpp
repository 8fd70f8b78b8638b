#pragma once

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

} // namespace holdfast::cli
