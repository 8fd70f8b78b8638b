#include "protocol/text/secret_rules.hpp"

#include <re2/re2.h>

#include <array>
#include <bit>
#include <memory>
#include <mutex>
#include <string>

namespace holdfast {
namespace {

using enum SecretRule::Shape;

// Macros, because only literals can be joined at compile time.
#define PEM_BEGIN "[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
#define PEM_END "-----END[A-Z0-9 ]{0,40}-----"
#define PEM_BREAK R"((?:[\s"',#>]|\\+[rn]))"
#define BASE64 "[A-Za-z0-9+/=]"
#define ASSIGNED R"((?:\\?["'])?\]?[ \t]{0,40}(?::|=|:=|=>|: ?str ?=)[ \t]{0,40})"
#define QUOTE R"([bfr]?\\?["'])"
// Between the name and the value of a pair, as `items()` and `getheaders()` print it.
#define PAIRED R"(\\?["'], ?)"
#define SECRET_WORDS "key|token|secret|pass|pwd|credential|auth"
#define NAME_END R"((?:word|wd|phrase|orization|s)?(?:[_-][\w-]{0,30}|key|\d{1,3})?)"

// A pattern may run long only where it goes on to match, which keeps the total time linear.
constexpr std::array rules = std::to_array<SecretRule>({
    // GitHub, GitLab
    {token, "ghp_|gho_|ghu_|ghs_|ghr_", "[A-Za-z0-9]{16,255}"},
    {token, "github_pat_", R"(\w{20,255})", is_generated},
    {token, "glpat-|gldt-|glrt-|glptt-|glcbt-", R"([\w-]{16,255}(?:\.\w\w\.\w{9})?)"},
    // Anthropic, OpenAI
    {token, "sk-ant-|sk-proj-|sk-svcacct-", R"([\w-]{16,255})", is_generated},
    {word, "sk-", R"([\w-]{20,255})", is_generated},
    // AWS
    {token, "AKIA", "[A-Z0-9]{16,32}"},
    {word, "ASIA|ABIA|ACCA", "[A-Z0-9]{16,32}", is_aws_key_id},
    // Google
    {word, "AIza", R"([\w-]{30,60})"},
    {token, "ya29.|GOCSPX-", R"([\w-]{20,}(?:\.[\w-]+)*)"},
    // Slack
    {token, "xox", R"([abceprs](?:\.xox[bp])?-[A-Za-z0-9-]{10,255})"},
    {token, "xapp-", R"(\d-[A-Za-z0-9-]{10,255})"},
    {value, "hooks.slack.com/", R"([a-z]{1,12}/([\w/]{20,255}))"},
    // Stripe
    {token, "sk_live_|sk_test_|rk_live_|rk_test_|whsec_", "[A-Za-z0-9]{16,255}"},
    // Hugging Face, npm, PyPI
    {token, "hf_|npm_", "[A-Za-z0-9]{30,255}"},
    {token, "pypi-", R"(AgE[\w-]{16,})"},
    {word, "pypi-", R"([\w-]{32,})", is_generated},
    // JSON Web Tokens
    {token, "eyJ", R"([\w-]{8,300}={0,2}\.(?:eyJ[\w=-]*|e30|[\w-]{16,}|\.[\w-]+)(?:\.[\w=-]+)*)"},
    // Private keys: as they are stored; quoted, indented or cut short; with a prefix on each line
    {token, "-----BEGIN", PEM_BEGIN R"((?:(?:\r?\n|\\n))" BASE64 "*)+" PEM_END},
    {token, "-----BEGIN",
     PEM_BEGIN "(?:" PEM_BREAK R"(+[A-Z][A-Za-z-]{3,12}: [^\n\\]{1,80}){0,3})"
               "(?:" PEM_BREAK "*" BASE64 "{16,})+"
               "(?:(?:" PEM_BREAK "+" BASE64 "{1,15}){0,2}" PEM_BREAK "*" PEM_END ")?"},
    {token, "-----BEGIN",
     PEM_BEGIN R"([^\n]{0,8}(?:\n[^\n]*)" BASE64 "{60,})+"
               R"((?:\r?(?:\n[^\n]*)?\n[^\n]*)" PEM_END ")?"},
    // Passwords in URLs
    {value, "://", R"([^\s/:"'<>\[]{0,128}:([^\s/"'<>]+)@)", is_url_password},
    // Headers
    {value, "authorization",
     "(?:" ASSIGNED "|" PAIRED ")(?:" QUOTE
     R"()?(?:bearer|basic|token|bot|apikey|api-key|key|negotiate|ntlm) {1,8})"
     R"(([\w.~+/=:|-]{4,}))",
     is_header_credential},
    {value, "bearer ", R"(([\w.~+/=-]{16,}))", is_generated},
    // Pairs; assignments, quoted and bare
    {value, SECRET_WORDS, NAME_END PAIRED QUOTE R"(([^\s"'\\]{12,}))", is_paired_secret},
    {value, SECRET_WORDS, NAME_END ASSIGNED QUOTE R"(([^\s"'\\]{6,}))", is_assigned_secret},
    {value, SECRET_WORDS,
     NAME_END ASSIGNED R"(([^\s"'`\\,;&<>()\[\]{}=:][^\s"'`\\,;&<>()\[\]{}]{5,}))",
     is_assigned_secret},
});
static_assert(rules.size() <= max_secret_rules);

/// Finds triggers with three look-ups a byte. Each has one bit, set where its stem has that byte.
struct Prefilter {
  std::array<Trigger, 64> triggers;
  std::array<std::array<std::uint64_t, 256>, trigger_stem> bits{};

  constexpr Prefilter() {
    std::size_t count = 0;
    for (std::size_t index = 0; index < rules.size(); ++index) {
      const std::string_view list = rules[index].triggers;
      for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
        for (end = start; end < list.size() && list[end] != '|';)
          ++end;
        add(count++, {list.substr(start, end - start), index, &rules[index]});
      }
    }
  }

  constexpr void add(std::size_t bit, const Trigger& trigger) {
    triggers.at(bit) = trigger;
    for (std::size_t i = 0; i < trigger_stem; ++i)
      for (std::size_t byte = 0; byte < 128; ++byte)
        if (const char c = static_cast<char>(byte);
            (trigger.rule->shape == value ? ascii_lower(c) : c) == trigger.text.at(i))
          bits[i][byte] |= std::uint64_t{1} << bit;
  }
};
constexpr Prefilter prefilter;

/// The length of the literal, escape or class at the start of `pattern`.
std::size_t atom_length(std::string_view pattern) {
  if (pattern[0] != '[')
    return pattern[0] == '\\' ? 2 : 1;
  std::size_t length = 1;
  while (pattern[length] != ']')
    length += pattern[length] == '\\' ? 2 : 1;
  return length + 1;
}

/// RE2 has no partial matching. Letting each atom match the end of the text as well gives a
/// pattern for every beginning of a match.
std::string beginnings_of(std::string_view pattern) {
  std::string result;
  for (std::size_t length = 0; !pattern.empty(); pattern.remove_prefix(length)) {
    length = pattern.starts_with("(?:") ? 3
             : pattern[0] == '{'        ? pattern.find('}') + 1
                                        : atom_length(pattern);
    if (std::string_view("(){|?*+").find(pattern[0]) != std::string_view::npos)
      result += pattern.substr(0, length);
    else
      result.append("(?:").append(pattern.substr(0, length)).append("|\\z)");
  }
  return result;
}

enum class Form { whole, beginnings };

const RE2& compiled(std::size_t rule_index, Form form) {
  struct Slot {
    std::once_flag once;
    std::unique_ptr<RE2> regex;
  };
  static std::array<std::array<Slot, 2>, rules.size()> slots;
  Slot& slot = slots[rule_index][static_cast<std::size_t>(form)];
  std::call_once(slot.once, [&] {
    const SecretRule& rule = rules[rule_index];
    RE2::Options options(RE2::Latin1);
    options.set_case_sensitive(rule.shape != value);
    slot.regex = std::make_unique<RE2>(
        form == Form::whole ? std::string(rule.pattern) : beginnings_of(rule.pattern), options);
  });
  return *slot.regex;
}

/// Runs a rule on what follows its trigger, and returns the secret part.
std::optional<std::string_view> run(const Trigger& trigger, Form form, std::string_view rest) {
  const RE2& regex = compiled(trigger.rule_index, form);
  const re2::StringPiece text(rest.data(), rest.size());
  const auto anchor = form == Form::whole ? RE2::ANCHOR_START : RE2::ANCHOR_BOTH;
  const std::size_t from = trigger.text.size();
  // Without groups RE2 uses its fastest engine, and most attempts fail.
  if (!regex.Match(text, from, text.size(), anchor, nullptr, 0))
    return std::nullopt;
  const bool has_group = trigger.rule->shape == value;
  if (form == Form::beginnings && !has_group)
    return rest;
  std::array<re2::StringPiece, 2> groups;
  regex.Match(text, from, text.size(), anchor, groups.data(), has_group ? 2 : 1);
  return has_group ? std::string_view(groups[1].data(), groups[1].size())
                   : rest.substr(0, from + groups[0].size());
}

} // namespace

bool Trigger::fits(std::string_view rest) const {
  for (std::size_t i = 0; i < text.size() && i < rest.size(); ++i)
    if ((rule->shape == value ? ascii_lower(rest[i]) : rest[i]) != text[i])
      return false;
  return true;
}

std::optional<std::size_t> Trigger::undecided(std::string_view rest) const {
  if (rest.size() <= text.size())
    return rule->shape == value ? rest.size() : 0;
  const auto secret = run(*this, Form::beginnings, rest);
  if (!secret)
    return std::nullopt;
  return static_cast<std::size_t>(secret->data() - rest.data());
}

std::optional<std::string_view> Trigger::match(std::string_view rest) const {
  return rest.size() <= text.size() ? std::nullopt : run(*this, Form::whole, rest);
}

const Trigger* TriggerScan::next() {
  const auto bits = [text = text_](std::size_t index, std::size_t position) {
    return prefilter.bits[index][static_cast<unsigned char>(text[position + index])];
  };
  std::size_t at = next_;
  std::uint64_t found = candidates_;
  for (; found == 0 && at + trigger_stem <= text_.size(); ++at)
    found = bits(0, at) & bits(1, at) & bits(2, at);
  for (; found == 0 && at < text_.size(); ++at)
    found = bits(0, at) & (at + 1 < text_.size() ? bits(1, at) : ~std::uint64_t{0});
  next_ = at;
  candidates_ = found & (found - 1);
  return found == 0 ? nullptr
                    : &prefilter.triggers[static_cast<std::size_t>(std::countr_zero(found))];
}

} // namespace holdfast
