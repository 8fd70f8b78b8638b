#pragma once

#include <string_view>

/// Tells a secret from data, code or a placeholder that matches the same pattern.
namespace holdfast {

/// A match of a rule's pattern.
struct PatternMatch {
  /// The match up to the value, such as `://user:`.
  std::string_view lead;
  std::string_view value;
  /// The match after the value.
  std::string_view trail;
  bool starts_word = false;
};

/// Whether a word that follows `before` stands alone, as it does after a quoted `\n` or a `%20`.
bool ends_between_words(std::string_view before);

bool is_aws_key_id(const PatternMatch& found);
bool is_generated(const PatternMatch& found);
bool is_bearer_token(const PatternMatch& found);
bool is_random(const PatternMatch& found);
bool is_url_password(const PatternMatch& found);
bool is_url_token(const PatternMatch& found);
bool is_header_credential(const PatternMatch& found);

} // namespace holdfast
