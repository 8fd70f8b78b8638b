#include "protocol/text/secret_fields.hpp"

#include "protocol/text/ascii.hpp"
#include "protocol/text/value_shapes.hpp"

#include <array>

namespace holdfast {
namespace {

using namespace ascii;

constexpr std::size_t shortest_password = 6;
constexpr std::string_view password_symbols = "!@#$%^&*";

bool has_both_cases(std::string_view value) {
  return has(value, is_lower) && has(value, is_upper);
}

bool is_mixed(std::string_view value) {
  return has(value, is_letter) && has(value, is_digit);
}

/// Has none of the brackets, quotes and separators of code and markup.
bool is_unstructured(std::string_view value) {
  return !has_any_of(value, "()[]{}<>\\\"'`=,;| ");
}

bool is_email_address(std::string_view value) {
  const std::size_t at = value.find('@');
  const std::size_t dot = value.rfind('.');
  return at != std::string_view::npos && dot != std::string_view::npos && at < dot &&
         dot + 2 < value.size() && only(value.substr(dot + 1), is_lower);
}

/// Has what password rules ask of people: a number at the end, or a symbol, among letters.
bool looks_chosen(std::string_view value) {
  if (value.size() < 8 || !is_mixed(value) || !is_unstructured(value) || is_email_address(value) ||
      has(value, is_non_ascii) || std::ranges::count(value, '.') > 1)
    return false;
  const std::string_view stem = value.substr(0, value.size() - trailing(value, is_digit).size());
  return has_any_of(value, password_symbols) ||
         (stem.size() + 2 <= value.size() && only(stem.substr(0, stem.size() - 1), is_letter) &&
          stem.size() > 3);
}

/// Names a secret instead of being one, as `DEFAULT_PASSWORD` and `auth.password` do.
bool is_reference(const Field& field, std::string_view value) {
  const auto fits = [](char c) { return is_name_part(c) || is_among(c, ".:/"); };
  if (!only(value, fits) || looks_random(value))
    return false;
  const std::string text = lower(value);
  const bool is_constant = !has(value, is_lower) && contains(value, "_") && !is_digit(value.back());
  if (is_constant || is_listed(text, "password passwd secret required optional disabled enabled "
                                     "undefined string hidden prompt"))
    return true;
  const auto is_mentioned = [&](std::string_view word) { return contains(text, word); };
  if (field.is_variable ||
      std::ranges::none_of(std::array{"pass", "pwd", "secret", "token", "key"}, is_mentioned))
    return false;
  // This may be the name of a form's second field, as in `password=password2`.
  if (has(value, is_digit))
    return !field.quoted && is_lower(value[0]) && trailing(value, is_digit).size() == 1;
  return field.is_constant || has_any_of(value, ".:/") || words_of(value).size() == 2;
}

bool is_password(const Field& field, std::string_view value) {
  if (contains(value, " "))
    return !is_prose(value);
  if (only(value, is_digit) || looks_random(value) || looks_scrambled(value))
    return true;
  if (is_prose(value) || is_technical_term(value))
    return false;
  if (field.is_variable)
    return true;
  if (!is_unstructured(value) && !(field.quoted && is_mixed(value)))
    return false;
  // Usage messages write `--password=PASSWORD`.
  if (field.separator == Separator::option_with_sign)
    return has(value, is_lower) || has(value, is_digit);
  const std::size_t words = words_of(value).size();
  if (has(value, is_digit) || has_any_of(value, password_symbols))
    return words > 0;
  // Only letters are left. A single word, or a label such as `Re-enter:`, is usually not a
  // password.
  if (is_among(value.back(), ".:"))
    return false;
  const bool is_text = field.quoted || field.separator == Separator::option;
  return is_text && !only(value, is_letter) ? words >= 2 : words >= 3 && only(value, is_name_part);
}

bool is_credential(const Field& field, std::string_view value) {
  if (contains(value, " ") || has(value, is_non_ascii) || value.size() < 8)
    return false;
  if (looks_random(value))
    return true;
  if (!is_unstructured(value) && !field.is_variable && !field.quoted)
    return false;
  return (is_mixed(value) && !is_technical_term(value)) ||
         (value.size() >= shortest_key && only(value, is_letter) && field.is_variable) ||
         (field.separator == Separator::option_with_sign && has(value, is_lower)) ||
         only(value, is_digit);
}

/// Whether the name settles that `123456` or `May2024` is a password, and not a count or a date.
bool is_secret_number(const Field& field, std::string_view value) {
  const bool could_be_chosen =
      only(value, is_digit) || (is_letter(value[0]) && only(value, is_alphanumeric));
  return could_be_chosen && field.separator != Separator::neighbour &&
         (field.quoted || !field.name_is_quoted) &&
         (field.naming == Naming::password ||
          (field.naming == Naming::credential && field.separator == Separator::option));
}

bool is_like_password(std::string_view value) {
  return is_opaque(value, 8) || looks_scrambled(value) ||
         (looks_chosen(value) && !is_technical_term(value));
}

/// Anything may stand next to a name, so such a value has to be convincing by itself.
bool is_suspicious_neighbour(const Field& field, std::string_view value) {
  if (field.naming == Naming::password)
    return is_like_password(value);
  // A long number in capitals after the word "key" is a public key's fingerprint.
  const bool is_name =
      has(value, is_digit) ? only_of(value, "0123456789ABCDEF") : !has_both_cases(value);
  if (field.naming == Naming::any_key || is_name || value.size() < shortest_key)
    return false;
  return is_opaque(value, shortest_key) ||
         (field.naming == Naming::credential && field.quoted && looks_scrambled(value));
}

/// Whether the value looks enough like a secret, for what its name and place say.
bool is_suspicious(const Field& field, std::string_view value) {
  using enum Naming;
  if (field.separator == Separator::neighbour)
    return is_suspicious_neighbour(field, value);
  switch (field.naming) {
  case harmless:
    return false;
  case any_key:
    return has_both_cases(value) && !has_any_of(value, ".:%") && is_opaque(value, shortest_key);
  case related:
    return is_opaque(value, shortest_key);
  case ambiguous:
    return is_opaque(value, 8) || (looks_chosen(value) && is_letter(value[0]) &&
                                   (has_any_of(value, password_symbols)
                                        ? has_both_cases(value)
                                        : value.size() >= shortest_key && has(value, is_lower)));
  case maybe_password:
    return is_opaque(value, 8) ||
           (is_like_password(value) && (has_both_cases(value) || !has_any_of(value, "-_")));
  case credential:
    return is_credential(field, value);
  case password:
    return is_password(field, value);
  }
  return false;
}

} // namespace

bool is_secret_value(const Field& field, std::string_view value) {
  if (value.size() < shortest_password || field.naming == Naming::harmless ||
      !is_suspicious(field, value))
    return false;
  const bool is_option =
      field.separator == Separator::option || field.separator == Separator::option_with_sign;
  const bool is_next_option =
      field.separator == Separator::option && !field.quoted &&
      (value.starts_with("--") || (value[0] == '-' && !looks_random(value)));
  if (is_next_option || is_nucleotide_sequence(value) ||
      (is_quantity(value) && !is_secret_number(field, value)))
    return false;
  // By chance, a generated password may begin as a path, a variable or a call does.
  if (field.naming == Naming::password && looks_scrambled(value) && has(value, is_digit) &&
      has_any_of(value.substr(2), "!@#%^&*~") && !contains(value, "***"))
    return true;
  const bool is_text = field.quoted || field.is_variable || is_option;
  return !is_placeholder(value) && !is_location(value) && (is_text || !is_expression(value)) &&
         !is_reference(field, value);
}

} // namespace holdfast
