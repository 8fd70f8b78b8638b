#include "protocol/text/ascii.hpp"
#include "protocol/text/secret_readers.hpp"
#include "protocol/text/value_shapes.hpp"
#include "protocol/text/written_value.hpp"

#include <array>

namespace holdfast {
namespace {

using namespace ascii;

struct ProgramOption {
  enum class Takes {
    password,
    /// A password with no space before it. After a space, `mysql -p` takes a database's name.
    attached_password,
    user_and_password,
  };

  std::string_view programs;
  std::string_view options;
  Takes takes;
  /// A word that must come between the program and the option.
  std::string_view subcommand = {};
};

using enum ProgramOption::Takes;
constexpr std::array options = std::to_array<ProgramOption>({
    {"curl", "-u -U --user --proxy-user", user_and_password},
    {"http https xh", "-a --auth", user_and_password},
    {"mysql mysqldump mysqladmin mysqlimport mariadb 7z 7za", "-p", attached_password},
    {"sshpass mongo mongosh mongodump mongorestore mongoexport mongoimport", "-p", password},
    {"docker podman nerdctl buildah skopeo helm oras oc az cf", "-p", password, "login"},
    {"redis-cli valkey-cli", "-a", password},
    {"sqlcmd bcp ipmitool mosquitto_pub mosquitto_sub", "-P", password},
});

/// Programs that run the rest of the line, whose options are then another program's.
constexpr std::string_view wrapped_programs = "ssh scp sftp rsync";

/// The command that `before` ends in, from its line's start or the shell's last operator.
std::string_view last_command(std::string_view before) {
  for (std::size_t at = before.size(); at > 1; --at)
    if (const char c = before[at - 1], previous = before[at - 2];
        (c == '\n' && previous != '\\') || (c == ' ' && is_among(previous, "|;&")))
      return before.substr(at);
  return before;
}

const ProgramOption* find_option(std::string_view option, std::string_view command) {
  for (const ProgramOption& candidate : options) {
    if (!is_listed(candidate.takes == attached_password ? option.substr(0, 2) : option,
                   candidate.options))
      continue;
    bool in_program = false;
    bool in_subcommand = candidate.subcommand.empty();
    for (std::string_view rest = command; !rest.empty();) {
      const std::string_view word =
          leading(rest, [](char c) { return !is_space(c) && !is_among(c, "\"'`[(/"); });
      rest.remove_prefix(word.size());
      const std::string_view name = word.substr(word.starts_with("cmd:") ? 4
                                                : word.starts_with('!')  ? 1
                                                                         : 0);
      if (!rest.starts_with('/') && !name.empty() && is_alphanumeric(name[0]))
        in_program = is_listed(name, candidate.programs) ||
                     (in_program && !is_listed(name, wrapped_programs));
      in_subcommand = in_subcommand || (in_program && word == candidate.subcommand);
      rest.remove_prefix(std::min<std::size_t>(1, rest.size()));
    }
    if (in_program && in_subcommand)
      return &candidate;
  }
  return nullptr;
}

/// A container named after one of the programs is often followed by `-p 3306:3306`.
bool is_option_password(std::string_view value) {
  const bool is_mapping = contains(value, ":") && only_of(value, "0123456789.:");
  return value.size() >= 3 && value[0] != '-' && !is_mapping && !is_placeholder(value) &&
         !is_location(value) && !is_listed(lower(value), "password passwd pass pwd option");
}

void read_user_and_password(Lookahead& text) {
  const std::string_view quote = text.view(quote_length(text));
  text.advance(quote.size());
  const std::size_t user =
      text.count([](char c) { return !is_space(c) && !is_among(c, ":\"'"); }, 128);
  if (text.peek(user) != ':')
    return;
  // Some services take a key as the user, with no password.
  const std::string_view name = text.view(user);
  if (user >= 20 && looks_random(name))
    text.take_secret(user);
  else
    text.advance(user);
  text.advance(1);
  WrittenValue value = quote.empty() ? WrittenValue(text, BareCharset::password, true)
                                     : WrittenValue(text, quote, true);
  if (is_option_password(value.sample()) &&
      !(only(name, is_digit) && only(value.sample(), is_digit)))
    value.take_as_secret();
}

} // namespace

void read_program_option(const Preceding& before, Lookahead& text) {
  // The trigger's first byte is a space or a quote, except for a long option.
  const std::string_view opening = text.view(text.peek() == '-' ? 0 : 1);
  text.advance(opening.size());
  const std::size_t length = text.sees("--") > 0 ? text.count(is_name_part, 16) : 2;
  const ProgramOption* option = find_option(text.view(length), last_command(before.text));
  if (option == nullptr)
    return;
  text.advance(length);
  const bool closed = opening != " " && text.advance(quote_length(text)) && text.skip(",");
  const bool apart = text.skip(is_blank, 8) || closed || text.skip("=");
  if (option->takes == user_and_password)
    return read_user_and_password(text);
  if (apart == (option->takes == attached_password))
    return;
  if (WrittenValue value(text, BareCharset::password, true); is_option_password(value.sample()))
    value.take_as_secret();
}

} // namespace holdfast
