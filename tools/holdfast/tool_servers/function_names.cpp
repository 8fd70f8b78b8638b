#include "tools/holdfast/tool_servers/function_names.hpp"

#include <algorithm>
#include <cctype>

namespace holdfast::cli {
namespace {

/// Far more than a cell has reason to name. Each may become a function.
constexpr std::size_t most_mentions = 1000;

bool fits_in_name(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return code >= 0x80 || std::isalnum(code) != 0 || byte == '_';
}

/// Removes the next name or `*` from `code`, with all before it. Empty at the end.
std::string_view take_word(std::string_view& code) {
  const auto start = std::ranges::find_if(code, [](char c) { return fits_in_name(c) || c == '*'; });
  const bool star = start != code.end() && *start == '*';
  const auto end = star ? start + 1 : std::find_if_not(start, code.end(), fits_in_name);
  code = {end, code.end()};
  return {start, end};
}

} // namespace

std::string python_spelling(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return !fits_in_name(c); }, '_');
  return name;
}

ToolMentions find_tool_mentions(std::string_view code, std::string_view module,
                                const std::string& prefix) {
  const std::string start = python_spelling(prefix);
  ToolMentions found;
  bool imports = false;
  std::string_view previous;
  for (auto word = take_word(code); !word.empty(); previous = word, word = take_word(code)) {
    if (word == module) {
      std::string_view rest = code;
      imports = true;
      found.everything |=
          previous != "from" || (take_word(rest) == "import" && take_word(rest) == "*");
    } else if (word.size() > start.size() && word.starts_with(start) &&
               found.tools.size() < most_mentions &&
               std::ranges::count(found.tools, word.substr(start.size())) == 0) {
      found.tools.emplace_back(word.substr(start.size()));
    }
  }
  return imports ? found : ToolMentions{};
}

} // namespace holdfast::cli
