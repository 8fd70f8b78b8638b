#pragma once

#include <string>
#include <string_view>
#include <vector>

// What a cell's text says about the functions that it needs. A wrong guess costs only a server's
// start, or a function that lacks its signature.
namespace holdfast::cli {

/// With `_` for each ASCII character that a Python name can't hold.
std::string python_spelling(std::string name);

struct ToolMentions {
  /// It imports the module itself, or `*` from it.
  bool everything = false;
  /// What follows the prefix, in the words that begin with it.
  std::vector<std::string> tools;

  [[nodiscard]] bool any() const { return everything || !tools.empty(); }
};

/// Finds nothing in code that does not name `module`.
ToolMentions find_tool_mentions(std::string_view code, std::string_view module,
                                const std::string& prefix);

} // namespace holdfast::cli
