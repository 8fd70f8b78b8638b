#pragma once

#include <string_view>

/// Tells a secret from code, prose or a placeholder that stands where a secret could.
namespace holdfast {

/// A match of a rule, with its surroundings.
struct Suspect {
  /// A few dozen bytes before the match.
  std::string_view before;
  /// The match up to the value, such as `KEY="`.
  std::string_view lead;
  std::string_view value;
  /// The byte after the value, or 0.
  char next = 0;
  bool starts_word = false;
};

/// Whether a word that follows `before` stands alone, as it does after a quoted `\n` or a `%20`.
bool ends_between_words(std::string_view before);

bool is_aws_key_id(const Suspect& suspect);
bool is_generated(const Suspect& suspect);
bool is_url_password(const Suspect& suspect);
bool is_header_credential(const Suspect& suspect);
bool is_assigned_secret(const Suspect& suspect);
bool is_paired_secret(const Suspect& suspect);

constexpr char ascii_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c;
}

} // namespace holdfast
