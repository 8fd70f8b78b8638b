#include "protocol/text/ascii.hpp"
#include "protocol/text/field_separator.hpp"
#include "protocol/text/secret_readers.hpp"
#include "protocol/text/value_shapes.hpp"
#include "protocol/text/written_value.hpp"

namespace holdfast {
namespace {

using namespace ascii;

/// A list is given up after this many items that are not secret.
constexpr std::size_t harmless_items = 4;

bool is_dotted_name_part(char c) {
  return is_name_part(c) || c == '.';
}

/// Skips the word that holds the trigger, unless that is one such as `tokenizer` or `author`.
bool skip_keyword(Lookahead& text) {
  const bool capitals = is_upper(text.peek(1));
  const std::size_t length = 1 + text.count(capitals ? is_upper : is_lower, 16, 1);
  const std::string word = lower(text.view(length));
  text.advance(length);
  return is_listed(word, "key keys token tokens secret secrets pass passwd password passwords "
                         "passphrase passphrases passwds passcode pwd cred creds credential "
                         "credentials auth authorization pat pats jwt bearer sig signature");
}

/// Whether an ordinary word comes next. Deciding that early keeps it from being held back.
bool sees_plain_word(Lookahead& text) {
  const std::size_t letters = text.count(is_lower, 12);
  return letters > 1 && letters < 12 && is_among(text.peek(letters), " .,:\n") &&
         (letters > 3 || text.peek(letters) != '.');
}

bool take_if_secret(Lookahead& text, Field field, BareCharset bare) {
  const bool may_be_phrase = field.naming == Naming::password;
  WrittenValue value =
      field.in_element ? WrittenValue(text, text.skip("<![cdata[") ? "]]>" : "</", may_be_phrase)
                       : WrittenValue(text, bare, may_be_phrase);
  field.quoted = field.quoted || value.quoted();
  // `<password>` is more often a placeholder than a tag.
  const bool is_markup = field.in_element && (value.sample().starts_with('<') ||
                                              (!value.is_closed() && value.sample().size() < 64));
  if (is_markup || !is_secret_value(field, without_entities(value.sample()))) {
    value.pass_over();
    return false;
  }
  value.take_as_secret();
  return true;
}

/// Skips `"name":` before a value, and returns the name.
std::string_view skip_item_name(Lookahead& text) {
  const std::size_t open = quote_length(text);
  const std::size_t length = text.count(is_dotted_name_part, longest_name, open);
  const std::size_t end = open + length + quote_length(text, open + length);
  if (length == 0 || text.peek(end) != ':')
    return {};
  const std::string_view name = text.view(length, open);
  text.advance(end + 1);
  skip_white_space(text);
  return name;
}

/// The items of `["a", "b"]`, `{"a": "b"}` or a YAML list, from after the first bracket or dash.
void read_items(Lookahead& text, Field field, bool are_named) {
  // Under a name in the singular, a list is more often of rules or of error messages.
  field.separator = field.is_plural && field.naming >= Naming::credential ? Separator::assignment
                                                                          : Separator::neighbour;
  for (std::size_t harmless = 0; harmless < harmless_items;) {
    skip_white_space(text);
    Field item = field;
    if (const std::string_view name = are_named ? skip_item_name(text) : ""; !name.empty())
      item.naming = is_descriptive_name(name) ? Naming::harmless : Naming::related;
    if (!take_if_secret(text, item, BareCharset::token))
      ++harmless;
    skip_white_space(text);
    if (!text.skip(",") && !text.skip("- "))
      return;
  }
}

/// Goes on to a value that starts on the next line, as YAML and code formatters put long ones.
void read_next_line(Lookahead& text, Field field) {
  skip_white_space(text);
  if (text.skip("- "))
    return read_items(text, field, false);
  // The next line of YAML may well be another field, and that of a terminal anything at all.
  field.naming = std::min(field.naming, Naming::related);
  field.separator = Separator::neighbour;
  if (!sees_plain_word(text) && skip_item_name(text).empty())
    take_if_secret(text, field, BareCharset::token);
}

void read_value(Lookahead& text, Field field, BareCharset bare) {
  const bool spaced = text.skip(is_blank, widest_gap);
  if (field.separator == Separator::neighbour && sees_plain_word(text))
    return;
  if (field.separator == Separator::assignment && field.naming > Naming::any_key &&
      !field.in_element && bare != BareCharset::line) {
    const bool opens = is_among(text.peek(), "[({");
    if (opens && (field.is_plural || is_space(text.peek(1)) || quote_length(text, 1) > 0 ||
                  text.sees("\\n", 1) > 0 || text.sees("b'", 1) > 0)) {
      const bool are_named = text.peek() == '{';
      text.advance(1);
      return read_items(text, field, are_named);
    }
    // YAML's `|` and `>-` put the value on the next line.
    const std::size_t block = is_among(text.peek(), "|>") ? 1 + text.sees("-", 1) : 0;
    if (is_among(text.peek(block), "\r\n")) {
      text.advance(block);
      return read_next_line(text, field);
    }
    for (const std::string_view wrapper : {"secretstr(", "secret("})
      text.skip(wrapper);
  }
  // In a shell, `PASSWORD= command` sets nothing.
  if (!spaced || !(field.is_variable || field.separator == Separator::option_with_sign))
    take_if_secret(text, field, bare);
}

/// The part of the name that comes before the trigger, without the tail of an escape such as `\n`.
std::string_view name_start(std::string_view before) {
  std::string_view start = trailing(before, is_dotted_name_part);
  before.remove_suffix(start.size());
  const std::size_t escaped = before.ends_with('\\') ? 1 : before.ends_with('%') ? 2 : 0;
  if (start.size() >= escaped && (escaped != 1 || is_among(start[0], "nrt")))
    start.remove_prefix(escaped);
  return start.substr(start.size() - std::min(start.size(), longest_name));
}

/// What `name` says of its value, given the text before it.
Naming naming_in_place(std::string_view name, std::string_view before, bool is_option,
                       bool in_query) {
  const std::string word = lower(name);
  if (in_query && (is_listed(word, "key sig") || word.ends_with("signature")))
    return Naming::related;
  const bool follows_word = before.ends_with(' ') && is_listed(word, "key token secret");
  const Naming naming =
      naming_of(name, follows_word ? trailing(before.substr(0, before.size() - 1), is_letter) : "");
  // As an option, `--token` is not a word of a text and `--key` is not a table's key, so both count
  // for more.
  if (is_option && naming == Naming::ambiguous && word.ends_with("token"))
    return Naming::credential;
  return is_option && naming == Naming::any_key ? Naming::related : naming;
}

} // namespace

void read_named_value(const Preceding& before, Lookahead& text) {
  const char* const trigger = text.view(0).data();
  if (!skip_keyword(text))
    return;
  text.skip(is_name_part, longest_name);
  const std::string_view start = name_start(before.text);
  const std::string_view outside = before.text.substr(0, before.text.size() - start.size());
  const char mark = outside.empty() ? '\n' : outside.back();
  // A colour code that was stripped just before the trigger separates two words.
  const bool split = before.ends_word && !start.empty() && is_alphanumeric(start.back());
  const std::string name =
      std::string(start).append(split ? "_" : "").append(trigger, text.view(0).data());
  const char next = text.peek();
  const bool is_option = name.starts_with("--") || start == "-";
  const bool in_query = next == '=' && (mark == '?' || mark == '&' || outside.ends_with("&amp;"));

  Field field{.is_plural = lower(name.back()) == 's' && !lower(name).ends_with("ss"),
              .is_variable = next == '=' && !has(name, is_lower),
              .is_constant = next == ' ' && !has(name, is_lower),
              .quoted = in_query};
  // Test runners begin their lines with `PASS`.
  if ((name == "PASS" && next != '=') ||
      !skip_separator(text, field, is_option, mark == '<' || (mark == ':' && next == '>')))
    return;
  field.naming = naming_in_place(name, outside, is_option, in_query);
  // `PWD` is a password to ODBC, but the working directory to a shell.
  if (field.naming == Naming::harmless ||
      (is_listed(lower(name), "pwd oldpwd") && text.peek(quote_length(text)) == '/'))
    return;
  const bool starts_line = mark == '\n' || outside.ends_with("export ");
  read_value(text, field,
             in_query || field.naming < Naming::ambiguous ? BareCharset::token
             : field.is_variable && starts_line           ? BareCharset::line
                                                          : BareCharset::password);
}

void read_cookies(const Preceding& /*before*/, Lookahead& text) {
  text.skip("cookie");
  text.skip("s");
  if (Field header; !skip_separator(text, header, false, false))
    return;
  text.skip(is_blank, widest_gap);
  const Field field{.naming = Naming::related, .separator = Separator::neighbour};
  if (text.skip("{"))
    return read_items(text, field, true);
  text.skip("[");
  text.advance(text.sees("b'") + quote_length(text));
  // A browser sends many cookies that only hold settings, in any order with those that log in.
  for (std::size_t harmless = 0; harmless < 4 * harmless_items;) {
    if (!text.skip(is_dotted_name_part, longest_name) || !text.skip("="))
      return;
    if (!take_if_secret(text, field, BareCharset::token))
      ++harmless;
    if (!text.skip(";"))
      return;
    text.skip(" ");
  }
}

} // namespace holdfast
