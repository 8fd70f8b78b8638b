#include "protocol/text/secret_checks.hpp"

#include <algorithm>
#include <initializer_list>
#include <string>
#include <vector>

namespace holdfast {
namespace {

bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}
bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}
bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
bool is_letter(char c) {
  return is_lower(c) || is_upper(c);
}
bool is_alphanumeric(char c) {
  return is_letter(c) || is_digit(c);
}
bool is_name_part(char c) {
  return is_alphanumeric(c) || c == '_' || c == '-';
}

bool has(std::string_view text, bool (*kind)(char)) {
  return std::ranges::any_of(text, kind);
}
bool only(std::string_view text, bool (*kind)(char)) {
  return std::ranges::all_of(text, kind);
}
bool has_any_of(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// Letters, capitals and digits alternate far more often than in a name that a person chose.
bool looks_random(std::string_view value) {
  std::size_t changes = 0;
  for (std::size_t i = 1; i < value.size(); ++i) {
    const char a = value[i - 1];
    const char b = value[i];
    if ((is_lower(a) && is_upper(b)) || (is_letter(a) && is_digit(b)) ||
        (is_digit(a) && is_letter(b)))
      ++changes;
  }
  return value.size() >= 12 && changes * (has(value, is_digit) ? 6 : 4) > value.size();
}

/// `{name}`, `${NAME}`, `$NAME`, `%s`, `<password>`, `****` and the like.
bool is_placeholder(std::string_view value) {
  if (value.find_first_not_of("*xX.") == std::string_view::npos)
    return true;
  if (value.starts_with('$'))
    return value.starts_with("${") || value.starts_with("$(") || !has(value, is_lower) ||
           !has(value, is_digit);
  return value == "%s" || value.starts_with("%(") ||
         (value.starts_with('%') && value.ends_with('%')) ||
         (has_any_of(value.substr(0, 1), "{<[") && has_any_of(value, "}>]"));
}

bool is_location(std::string_view value) {
  const bool path = value.starts_with('/') || value.starts_with("./") || value.starts_with("../") ||
                    value.starts_with("~/");
  return value.find("://") != std::string_view::npos ||
         (path && (!looks_random(value) || has_any_of(value, "._-")));
}

/// `self.token`, `new_token_v2`, `accessToken`.
bool is_identifier(std::string_view value) {
  const bool well_formed =
      std::ranges::all_of(value, [](char c) { return is_alphanumeric(c) || c == '_' || c == '.'; });
  return well_formed && !is_digit(value.front()) &&
         (has_any_of(value, "._") || !has(value, is_digit));
}

/// The words of `serviceApiKey` or `SERVICE_API_KEY`, in lower case.
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  char previous = 0;
  for (const char c : name) {
    if (is_letter(c)) {
      if (!is_letter(previous) || (is_lower(previous) && is_upper(c)))
        words.emplace_back();
      words.back() += ascii_lower(c);
    }
    previous = c;
  }
  return words;
}

/// What a name says of its value.
enum class Naming { harmless, any_key, secret, password };

Naming naming_of(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  if (is_one_of(words.back(), {"id",     "ids", "name",  "path",   "file",     "dir",
                               "url",    "uri", "type",  "count",  "length",   "size",
                               "hash",   "sha", "field", "env",    "version",  "arn",
                               "prefix", "at",  "time",  "expiry", "endpoint", "fingerprint"}))
    return Naming::harmless;
  Naming naming = Naming::harmless;
  std::string_view previous;
  for (const std::string_view word : words) {
    if (word.ends_with("password") || is_one_of(word, {"passwd", "passphrase"}) ||
        (is_one_of(word, {"pass", "pwd"}) && !previous.empty()))
      return Naming::password;
    const bool key = is_one_of(word, {"key", "keys"});
    if (key && is_one_of(previous, {"public", "pub", "primary", "foreign", "cache", "idempotency"}))
      return Naming::harmless;
    if (word.ends_with("token") || word.ends_with("secret") || word.ends_with("apikey") ||
        is_one_of(word, {"secrets", "secretkey", "accesskey", "privatekey", "credential",
                         "credentials", "auth", "authorization"}) ||
        (key && is_one_of(previous, {"api", "access", "private", "signing", "encryption", "master",
                                     "license", "account", "app", "subscription"})))
      naming = Naming::secret;
    else if (key || is_one_of(word, {"pass", "pwd"}))
      naming = std::max(naming, Naming::any_key);
    previous = word;
  }
  return naming;
}

std::string assigned_name(const Suspect& suspect) {
  const auto start = std::find_if_not(suspect.before.rbegin(), suspect.before.rend(), is_name_part);
  std::string name(start.base(), suspect.before.end());
  // Where a colour code or a quoted newline ended, a word did too.
  if (suspect.starts_word)
    name += '_';
  return name.append(suspect.lead.begin(), std::ranges::find_if_not(suspect.lead, is_name_part));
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

bool is_aws_key_id(const Suspect& suspect) {
  return suspect.value.size() == 20 || has(suspect.value, is_digit);
}

bool is_generated(const Suspect& suspect) {
  // Words joined by dashes or underscores are each short.
  std::size_t run = 0;
  for (const char c : suspect.value)
    if (run = is_alphanumeric(c) ? run + 1 : 0; run >= 16)
      return true;
  return looks_random(suspect.value);
}

bool is_url_password(const Suspect& suspect) {
  const std::string_view value = suspect.value;
  const std::size_t digits = value.find_first_not_of("0123456789");
  const bool is_port =
      digits > 0 && digits != std::string_view::npos && has_any_of(value.substr(digits, 1), ",;?|");
  return !is_port && !is_placeholder(value);
}

bool is_header_credential(const Suspect& suspect) {
  const std::string_view value = suspect.value;
  const bool is_word = value.size() < 16 && only(value.substr(1), is_lower);
  const bool is_constant = has_any_of(value, "_") && !has(value, is_lower) && !has(value, is_digit);
  return !is_word && !is_constant && !is_placeholder(value);
}

bool is_assigned_secret(const Suspect& suspect) {
  const std::string_view value = suspect.value;
  const bool quoted = has_any_of(suspect.lead.substr(suspect.lead.size() - 1), "\"'");
  const bool random = looks_random(value);
  const bool is_call = !quoted && (suspect.next == '(' || suspect.next == '[');
  if (is_placeholder(value) || is_location(value) || (is_call && is_identifier(value)))
    return false;

  const std::string name = assigned_name(suspect);
  const bool is_variable = !has(name, is_lower) && suspect.lead.ends_with('=');
  const bool is_code = !quoted && !is_variable && is_identifier(value);
  if (is_code && has_any_of(value, ".") && value.size() < 32)
    return false;
  const bool mixed = has(value, is_letter) && has(value, is_digit);
  const bool unbroken = value.size() >= 16 && only(value, is_alphanumeric) &&
                        !(has(value, is_lower) && has(value, is_upper) && is_code);
  switch (naming_of(name)) {
  case Naming::harmless:
    return false;
  case Naming::any_key:
    if (!has(name, is_lower) && name.size() > 4)
      return random || unbroken;
    return random && has(value, is_lower) && has(value, is_upper) && !has_any_of(value, ".:");
  case Naming::secret:
    return random || unbroken || (mixed && !is_code && value.size() >= 8);
  case Naming::password:
    return random || unbroken || is_variable ||
           (!is_code && (has(value, is_digit) || (quoted && !only(value, is_letter)) ||
                         has_any_of(value, "@#$%^")));
  }
  return false;
}

bool is_paired_secret(const Suspect& suspect) {
  // The next item of a list, such as the name of another column, follows a comma too.
  return looks_random(suspect.value) && is_assigned_secret(suspect);
}

} // namespace holdfast
