#include "protocol/backends/shell_words.hpp"

#include "protocol/schema/owner.hpp"

#include <utility>

namespace holdfast {
namespace {

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

char take(std::string_view& rest, const char* complaint) {
  if (rest.empty()) {
    throw UsageError(complaint);
  }
  const char letter = rest.front();
  rest.remove_prefix(1);
  return letter;
}

/// Moves the text up to the closing `quote` from `rest` to `word`.
void take_quoted(std::string_view& rest, char quote, std::string& word) {
  const char* const complaint = quote == '"' ? "a \" is never closed" : "a ' is never closed";
  for (char letter = take(rest, complaint); letter != quote; letter = take(rest, complaint)) {
    if (quote == '"' && letter == '\\' && !rest.empty() && is_one_of(rest.front(), "\"\\$`\n")) {
      letter = take(rest, complaint);
      if (letter == '\n') {
        continue;
      }
    }
    word += letter;
  }
}

} // namespace

std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  while (!line.empty()) {
    if (line.starts_with("\\\n")) {
      line.remove_prefix(2);
      continue;
    }
    const char letter = take(line, "");
    if (is_one_of(letter, " \t\r\n")) {
      in_word = false;
      continue;
    }
    if (is_one_of(letter, "|&;<>()")) {
      throw UsageError(std::string("no shell runs it, so ") + letter +
                       " has no meaning; quote it, or put the command in a script");
    }
    if (!std::exchange(in_word, true)) {
      words.emplace_back();
    }
    if (letter == '\'' || letter == '"') {
      take_quoted(line, letter, words.back());
    } else {
      words.back() += letter == '\\' ? take(line, "it ends in a backslash") : letter;
    }
  }
  return words;
}

std::string quote_word(std::string_view text) {
  std::string word;
  bool quoted = false;
  for (const char letter : text) {
    // Inside single quotes fish still reads backslashes, and tcsh still reads `!`.
    const bool escaped = is_one_of(letter, "'\\!");
    if (escaped == quoted) {
      word += '\'';
      quoted = !quoted;
    }
    if (escaped) {
      word += '\\';
    }
    word += letter;
  }
  if (quoted) {
    word += '\'';
  }
  return text.empty() ? "''" : word;
}

} // namespace holdfast
