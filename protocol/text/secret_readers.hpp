#pragma once

#include "protocol/text/lookahead.hpp"

/// The rules that a regular expression can't state, because how a value ends depends on its quotes
/// and on its name. Each starts at a trigger, and takes the secrets that it finds from `text`.
namespace holdfast {

/// What comes before a trigger.
struct Preceding {
  /// A few lines at most.
  std::string_view text;
  bool ends_word = false;
};

/// A value, or a list of them, after a name such as `password`, in any notation.
void read_named_value(const Preceding& before, Lookahead& text);
/// The values in a `Cookie` or `Set-Cookie` header.
void read_cookies(const Preceding& before, Lookahead& text);
/// The value of an option such as `-p`, which is a password only for some programs.
void read_program_option(const Preceding& before, Lookahead& text);

} // namespace holdfast
