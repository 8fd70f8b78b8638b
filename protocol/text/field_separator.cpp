#include "protocol/text/field_separator.hpp"

#include "protocol/text/ascii.hpp"
#include "protocol/text/written_value.hpp"

namespace holdfast {
namespace {

using namespace ascii;

constexpr std::size_t longest_tag = 160;

bool is_inside_tag(char c) {
  return !is_among(c, "<>\n");
}

/// Skips `</td><td>`, `</key><string>` and the like.
bool skip_to_next_element(Lookahead& text) {
  const auto skip_tag = [&] {
    text.skip(is_inside_tag, longest_tag);
    return text.skip(">");
  };
  if (!text.skip("</") || !skip_tag())
    return false;
  skip_white_space(text);
  return text.skip("<") && is_letter(text.peek()) && skip_tag();
}

/// Skips to the value in `name="password" value=` and in `name: PASSWORD`, `value:` on two lines.
bool skip_value_field(Lookahead& text) {
  std::size_t at = text.count([](char c) { return is_space(c) || c == ','; }, widest_gap);
  if (at == 0)
    return false;
  at += quote_length(text, at);
  if (text.sees("value", at) == 0)
    return false;
  at += 5;
  at += quote_length(text, at);
  return is_among(text.peek(at), ":=") && text.advance(at + 1);
}

/// Skips `=`, `:` and their relatives.
bool skip_assignment_sign(Lookahead& text) {
  if (text.skip("=")) {
    text.advance(text.sees(">") + text.sees("&gt;"));
    return true;
  }
  if (!text.skip(":"))
    return text.skip("%3d") || text.skip("%3a") || text.skip("<- ");
  text.skip(" ");
  text.advance(text.sees("=") + text.sees("str =") + text.sees("str=") + text.sees("string ="));
  return true;
}

} // namespace

bool skip_separator(Lookahead& text, Field& field, bool is_option, bool is_tag) {
  field.name_is_quoted = text.advance(quote_length(text));
  text.skip("]");
  field.separator = Separator::assignment;
  if (skip_value_field(text))
    return true;
  // A tag's attributes, as in `<password encoding="base64">`.
  if (is_tag && text.peek() == ' ' &&
      text.peek(1 + text.count(is_name_part, longest_name, 1)) == '=' && is_letter(text.peek(1)))
    text.skip(is_inside_tag, longest_tag);
  if (text.peek() == '>' || text.sees("</") > 0) {
    field.in_element = true;
    if (!text.skip(">")) {
      field.separator = Separator::neighbour;
      return skip_to_next_element(text);
    }
    field.separator = is_tag ? Separator::assignment : Separator::neighbour;
    return is_tag || field.name_is_quoted;
  }
  const std::size_t gap = text.count(is_blank, widest_gap);
  text.advance(gap);
  if (skip_assignment_sign(text)) {
    field.separator = is_option ? Separator::option_with_sign : Separator::assignment;
    // A comparison, or C++'s `::`.
    return !is_among(text.peek(), "=:");
  }
  // After a wider gap comes the option's description in a usage message.
  if (is_option && ((field.name_is_quoted && text.skip(",")) || gap == 1)) {
    field.separator = Separator::option;
    text.skip("\\\n");
    skip_white_space(text);
    return true;
  }
  field.separator = Separator::neighbour;
  if (text.peek() == '(')
    return quote_length(text, 1) > 0 && text.advance(1);
  return text.skip(",") || text.skip("|") || text.skip("│") || text.skip("-> ") ||
         text.skip("is: ") || text.skip("is ") || gap > 0;
}

} // namespace holdfast
