#pragma once

#include "protocol/text/lookahead.hpp"

#include <string>

/// Where a value begins and ends, in the many notations that programs print.
namespace holdfast {

/// The length of the quote that far ahead, or 0. It may be escaped as in JSON, HTML or a URL.
std::size_t quote_length(Lookahead& text, std::size_t ahead = 0);
/// Skips spaces and line breaks, quoted ones too.
void skip_white_space(Lookahead& text);

/// Which characters a value without quotes may hold.
enum class BareCharset {
  /// Those of generated keys. Other punctuation ends the value.
  token,
  /// Punctuation too, unless it looks like the start of the next field.
  password,
  /// Everything up to white space, as in a `.env` file.
  line,
};

/// The value that comes next in a text.
class WrittenValue {
public:
  /// Moves `text` past the opening quote, if there is one. Only a phrase goes on past a space.
  WrittenValue(Lookahead& text, BareCharset bare, bool may_be_phrase);
  /// For a value that has begun already, and goes on until `closing`.
  WrittenValue(Lookahead& text, std::string_view closing, bool may_be_phrase);

  [[nodiscard]] bool quoted() const { return !quote_.empty(); }
  /// The beginning of the value, which is enough to judge it by. The bound keeps the time for a
  /// whole text linear.
  [[nodiscard]] std::string_view sample() const { return text_.view(length_); }
  [[nodiscard]] bool is_closed() const { return quoted() && text_.sees(quote_, length_) > 0; }
  /// These two move past the value and its closing quote.
  void take_as_secret();
  void pass_over();

private:
  void measure(std::size_t most);
  [[nodiscard]] bool ends_quoted(std::size_t at) const;
  [[nodiscard]] bool ends_bare(std::size_t at) const;
  [[nodiscard]] bool begins_field(std::size_t at) const;
  [[nodiscard]] std::size_t escape_length(std::size_t at) const;
  void close();

  Lookahead& text_;
  BareCharset bare_;
  bool may_be_phrase_;
  std::string_view quote_;
  std::size_t length_ = 0;
};

/// A value's text with HTML's escapes undone.
std::string without_entities(std::string_view value);

} // namespace holdfast
