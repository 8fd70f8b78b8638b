#pragma once

#include "protocol/text/secret_names.hpp"

/// Decides whether a value is a secret, from its looks, its name and how the two are written.
namespace holdfast {

/// How a value is joined to its name.
enum class Separator {
  /// `name=value`, `"name": value`
  assignment,
  /// `--name=value`
  option_with_sign,
  /// `--name value`
  option,
  /// In a pair, a list, a table or a sentence, where any other word could follow the name too.
  neighbour,
};

/// A named value's surroundings.
struct Field {
  Naming naming = Naming::harmless;
  Separator separator = Separator::neighbour;
  bool is_plural = false;
  /// Written `NAME=`, so that the value is text even without quotes.
  bool is_variable = false;
  /// Written `NAME =`, as in a program's source.
  bool is_constant = false;
  bool name_is_quoted = false;
  bool quoted = false;
  /// The value is the text of an XML or HTML element.
  bool in_element = false;
};

bool is_secret_value(const Field& field, std::string_view value);

} // namespace holdfast
