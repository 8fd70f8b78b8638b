#include "tools/holdfast/repl/statement.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

namespace holdfast::cli {
namespace {

/// `match` is also an ordinary name, so only its colon tells.
constexpr auto block_keywords =
    std::to_array<std::string_view>({"if", "for", "while", "try", "with", "def", "class", "async"});

constexpr auto clause_keywords =
    std::to_array<std::string_view>({"elif", "else", "except", "finally"});

std::string_view first_word(std::string_view line) {
  const auto* end = std::ranges::find_if(line, [](unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '_' && letter < 0x80;
  });
  return {line.begin(), end};
}

bool opens_block(std::string_view line) {
  const std::string_view word = first_word(line);
  return line.starts_with('@') || (word == "match" && line.ends_with(':')) ||
         std::ranges::find(block_keywords, word) != block_keywords.end();
}

/// Python source without its comments and the contents of its strings.
struct Outline {
  std::string code;
  /// The text ends inside brackets or a string, or after a backslash.
  bool open = false;
  /// A string or a bracket is wrong beyond repair.
  bool broken = false;
};

/// Removes the string that `text` starts with.
void skip_string(std::string_view& text, Outline& outline) {
  const bool triple = text.starts_with(std::string(3, text[0]));
  const std::string_view quote = text.substr(0, triple ? 3 : 1);
  text.remove_prefix(quote.size());
  while (!text.empty() && !text.starts_with(quote)) {
    outline.broken |= !triple && text[0] == '\n';
    text.remove_prefix(text[0] == '\\' && text.size() > 1 ? 2 : 1);
  }
  outline.open = text.empty();
  text.remove_prefix(outline.open ? 0 : quote.size());
  outline.code += '"';
}

Outline outline_of(std::string_view text) {
  Outline outline;
  int depth = 0;
  while (!text.empty()) {
    const char next = text[0];
    if (next == '"' || next == '\'') {
      skip_string(text, outline);
    } else if (next == '#') {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
    } else if (text.starts_with("\\\n")) {
      text.remove_prefix(2);
      outline.open = text.empty();
    } else {
      depth += next == '(' || next == '[' || next == '{' ? 1 : 0;
      depth -= next == ')' || next == ']' || next == '}' ? 1 : 0;
      outline.broken |= depth < 0;
      outline.code += next == '\n' && depth > 0 ? ' ' : next;
      text.remove_prefix(1);
    }
  }
  outline.open |= depth > 0;
  return outline;
}

} // namespace

Statement judge_statement(std::string_view lines) {
  const Outline outline = outline_of(lines);
  if (outline.broken || outline.open) {
    return outline.broken ? Statement::complete : Statement::unfinished;
  }
  if (outline.code.find_first_not_of(" \t\f\n") == std::string::npos) {
    return Statement::empty;
  }
  std::string_view first = std::string_view(outline.code).substr(0, outline.code.find('\n'));
  first = first.substr(0, first.find_last_not_of(" \t") + 1);
  return opens_block(first) && !lines.ends_with("\n\n") ? Statement::unfinished
                                                        : Statement::complete;
}

Statement judge_pasted(std::string_view lines) {
  const Outline outline = outline_of(lines);
  const std::size_t end = outline.code.find_last_not_of(" \t\f\n");
  if (outline.broken || outline.open || end == std::string::npos) {
    return judge_statement(lines);
  }
  const std::string_view code = std::string_view(outline.code).substr(0, end + 1);
  const std::string_view last = code.substr(code.rfind('\n') + 1);
  const bool in_block =
      last.starts_with(' ') || last.starts_with('\t') || opens_block(last) || last.ends_with(':');
  return in_block && !lines.ends_with("\n\n") ? Statement::unfinished : Statement::complete;
}

std::optional<bool> continues_block(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    const std::size_t indent = line.find_first_not_of(" \t");
    if (indent != std::string_view::npos && line[indent] != '#') {
      const std::string_view word = first_word(line);
      if (word.size() == text.size()) {
        break;
      }
      return indent > 0 || std::ranges::find(clause_keywords, word) != clause_keywords.end();
    }
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  return std::nullopt;
}

} // namespace holdfast::cli
