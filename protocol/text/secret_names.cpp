#include "protocol/text/secret_names.hpp"

#include "protocol/text/ascii.hpp"
#include "protocol/text/value_shapes.hpp"

namespace holdfast {
namespace {

using namespace ascii;

/// A name that ends in one of these words describes a secret, and does not hold one.
constexpr std::string_view descriptions =
    "id ids uuid guid name names path file dir url uri type count length len size hash hashes sha "
    "md digest checksum field env version arn prefix suffix at time date expiry endpoint "
    "fingerprint thumbprint algo algorithm method scheme format pattern regex ref label hint class "
    "host user username email address tag index";
/// Last words that leave a name's meaning as it is.
constexpr std::string_view qualifiers =
    "value val str string b base hex data raw plain plaintext text old new v prod production dev "
    "test staging live local default primary secondary backup confirm confirmation again";
/// Words before `token` that make it a position in a list, a word of a text or a request's name.
constexpr std::string_view other_tokens =
    "page next prev previous continuation pagination paging cursor sync resume scroll start "
    "starting marker delta change idempotency cancel cancellation lock per bos eos pad unk sep cls "
    "mask special stop first last max min num input output word";
constexpr std::string_view other_keys =
    "public pub publishable primary foreign cache idempotency partition sort row object s gpg pgp "
    "host recv routing group join lookup hash dedup inchi site translation issue";
constexpr std::string_view secret_keys =
    "api access secret private signing encryption master license licence account app application "
    "subscription auth client consumer service admin shared session openai anthropic gemini groq "
    "cohere wandb stripe sendgrid mailgun";
constexpr std::string_view secret_tokens = "api access auth refresh bearer secret private session "
                                           "security oauth bot admin service personal";
/// Words before `pass` that make it short for `password`.
constexpr std::string_view account_holders =
    "db database user admin root smtp mail email ftp ssh ldap proxy mysql pg postgres redis mongo "
    "rabbitmq default auth login key store";
/// Words before `pass` that make it a filter or a run over some data.
constexpr std::string_view other_passes =
    "low high band all first second third last final single multi forward backward per";

Naming naming_of_pass(std::string_view previous, bool is_variable) {
  if (is_listed(previous, account_holders))
    return Naming::password;
  if (is_listed(previous, other_passes))
    return Naming::related;
  return is_variable && !previous.empty() ? Naming::credential : Naming::maybe_password;
}

Naming naming_of_key(std::string_view word, std::string_view previous, bool is_variable) {
  if (is_listed(previous, secret_keys) || word.ends_with("apikey") || word.ends_with("accesskey"))
    return Naming::credential;
  if (is_listed(previous, other_keys) || (word != "key" && !is_variable))
    return Naming::harmless;
  return is_variable && !previous.empty() ? Naming::ambiguous : Naming::any_key;
}

/// `is_variable` is for a name in capitals, as in the environment.
Naming naming_of_word(std::string_view word, std::string_view previous, bool is_variable) {
  using enum Naming;
  // In `accesstoken` the previous word is part of this one.
  const auto ends = [&](std::string_view ending) {
    if (word.size() > ending.size() && word.ends_with(ending))
      previous = word.substr(0, word.size() - ending.size());
    return word.ends_with(ending);
  };
  if (word.ends_with('s') && !word.ends_with("ss"))
    word.remove_suffix(1);
  if (ends("password") || ends("passwd") || ends("passphrase") || ends("passcode"))
    return is_listed(previous, "has is use no show ask hashed") ? harmless : password;
  if (ends("pwd"))
    return word == "pwd" || is_listed(previous, account_holders) ? password : harmless;
  if (ends("pass"))
    return word == "pass" || is_listed(previous, account_holders)
               ? naming_of_pass(previous, is_variable)
               : harmless;
  if (ends("token")) {
    if (is_listed(previous, other_tokens))
      return harmless;
    return is_variable || is_listed(previous, secret_tokens) ? credential : ambiguous;
  }
  if (ends("secret"))
    return is_variable || is_listed(previous, secret_keys) || previous == "jwt" ? credential
                                                                                : maybe_password;
  if (ends("key"))
    return naming_of_key(word, previous, is_variable);
  if (is_listed(word, "auth authorization credential cred"))
    return ambiguous;
  return is_listed(word, "pat jwt bearer") ? related : harmless;
}

} // namespace

Naming naming_of(std::string_view name, std::string_view previous) {
  std::vector<std::string> words = words_of(name);
  if (words.empty() || is_listed(words.back(), descriptions) || words.front() == "public")
    return Naming::harmless;
  while (words.size() > 1 && is_listed(words.back(), qualifiers))
    words.pop_back();
  const bool is_variable = !has(name, is_lower);
  std::string before = lower(previous);
  Naming earlier = Naming::harmless;
  for (std::size_t i = 0; i + 1 < words.size(); before = words[i++])
    earlier = std::max(earlier, naming_of_word(words[i], before, is_variable));
  const Naming last = naming_of_word(words.back(), before, is_variable);
  // In `auth_page_token` the last two words overrule the first.
  if (last == Naming::harmless && is_listed(words.back(), "key token keys tokens"))
    return last;
  // Plain `tokens` are mostly those of a text.
  if (words.back() == "tokens" && last == Naming::ambiguous)
    return Naming::related;
  return std::max(last, earlier > Naming::any_key ? Naming::related : Naming::harmless);
}

bool is_descriptive_name(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  return !words.empty() &&
         (is_listed(words.back(), descriptions) || is_listed(words.front(), "public pub"));
}

} // namespace holdfast
