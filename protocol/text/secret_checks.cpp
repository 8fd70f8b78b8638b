#include "protocol/text/secret_checks.hpp"

#include "protocol/text/ascii.hpp"
#include "protocol/text/value_shapes.hpp"

namespace holdfast {
namespace {

using namespace ascii;

bool is_one_letter_repeated(std::string_view text) {
  return only_of(text, text.substr(0, 1));
}

/// Whether the text between a URL's `:` and `@` is more likely the `80/a` of `http://host:80/a@b`.
bool is_port_and_path(std::string_view text) {
  const std::string_view port = text.substr(0, text.find_first_of(",;?|/#"));
  if (port.size() == text.size())
    return false;
  // An empty port is more likely a drive letter, as in `file://C:/Users/me@work`.
  if (port.empty())
    return !looks_random(text) || contains(text.substr(1), "/");
  return only(port, is_digit) || port == "port" ||
         ((port.size() > 3 || port[0] == '%') && is_placeholder(port));
}

} // namespace

bool ends_between_words(std::string_view before) {
  const std::size_t size = before.size();
  if (size == 0 || !is_alphanumeric(before.back()))
    return true;
  if ((size >= 2 && before[size - 2] == '\\') || (size >= 3 && before[size - 3] == '%'))
    return true;
  if (!before.ends_with('m'))
    return false;
  before.remove_suffix(1);
  return before.substr(0, before.find_last_not_of("0123456789;") + 1).ends_with('[');
}

bool is_aws_key_id(const PatternMatch& found) {
  constexpr std::size_t length = 20;
  const std::string_view key = found.value.substr(0, length);
  const std::string_view rest = found.value.substr(length);
  const std::string_view body = key.substr(4);
  // A gene or protein sequence may be followed by its length, so only digits among the letters
  // count.
  const std::string_view letters = body.substr(0, body.size() - trailing(body, is_digit).size());
  // The prefixes are spelled with the letters of bases and amino acids.
  if (is_nucleotide_sequence(key) || (is_protein_sequence(body) && !is_one_letter_repeated(body)))
    return false;
  // Several keys may follow one another with nothing between them.
  if (rest.starts_with(key.substr(0, 4)) && has(body, is_digit))
    return true;
  if (!found.starts_word)
    return rest.empty() && has(letters, is_digit);
  return (rest.empty() || has(letters, is_digit)) &&
         (key.starts_with("AKIA") || looks_random(body));
}

bool is_generated(const PatternMatch& found) {
  // Words joined by dashes or underscores are each short, and those in camel case are readable.
  for (std::string_view rest = found.value; !rest.empty();) {
    const std::string_view run = leading(rest, is_alphanumeric);
    if (run.size() >= shortest_key && (has(run, is_digit) || words_of(run).size() == 1))
      return true;
    rest.remove_prefix(std::min(rest.size(), run.size() + 1));
  }
  return looks_random(found.value);
}

bool is_bearer_token(const PatternMatch& found) {
  return found.starts_word && is_generated(found) && !is_placeholder(found.value);
}

bool is_random(const PatternMatch& found) {
  return looks_random(found.value);
}

bool is_url_password(const PatternMatch& found) {
  const std::string_view value = found.value;
  // `docker://image:tag@sha256:...` has no user.
  return found.trail == "@" && !is_port_and_path(value) && !is_placeholder(value) &&
         !contains(value, "://") &&
         !is_listed(lower(value), "password passwd pass pwd pw x-oauth-basic");
}

bool is_url_token(const PatternMatch& found) {
  // With a password of its own, the user is only a name.
  return is_opaque(found.value, shortest_key) &&
         is_listed(found.trail, "@ :@ :x@ :X@ :x-oauth-basic@");
}

bool is_header_credential(const PatternMatch& found) {
  const std::string_view value = found.value;
  if (looks_random(value))
    return true;
  const bool is_word =
      value.size() < shortest_key && only(value.substr(1, value.find_last_not_of(".:=")), is_lower);
  const bool is_constant =
      !has(value, is_lower) && !has(value, is_digit) && (contains(value, "_") || value == "TOKEN");
  return !is_word && !is_constant && !is_placeholder(value) &&
         (only(value, is_digit) || !is_quantity(value));
}

} // namespace holdfast
