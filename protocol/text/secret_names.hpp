#pragma once

#include <string_view>

namespace holdfast {

/// What a name says of its value. The more it says, the less random a value has to look.
enum class Naming {
  /// `token_count`, `public_key`, `next_page_token`
  harmless,
  /// `key`, `user_key`: more often that of a dictionary or a table.
  any_key,
  /// `token_loss`, `API_KEY_OPENAI`: the name is about a secret, but may not be of one.
  related,
  /// `token`, `auth`, `backward_pass`: the word has everyday meanings too.
  ambiguous,
  /// `pass`, `secret`: may be a password, but may also name or count something.
  maybe_password,
  /// `api_key`, `client_secret`, `HF_TOKEN`
  credential,
  /// `password`, `DB_PASS`: chosen by a person, so it need not look random at all.
  password,
};

/// `previous` is the word before the name, which completes one such as `API key`.
Naming naming_of(std::string_view name, std::string_view previous = {});

/// Whether the name ends in a word such as `id` or `path`, so that it only describes something.
bool is_descriptive_name(std::string_view name);

} // namespace holdfast
