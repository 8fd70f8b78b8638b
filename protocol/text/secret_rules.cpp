#include "protocol/text/secret_rules.hpp"

#include "protocol/text/ascii.hpp"
#include "protocol/text/value_shapes.hpp"

#include <re2/re2.h>

#include <array>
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
#define QUOTE R"((?:\\{0,7}["']|&quot;|&#x27;|&#3[49];))"
// Between a header's name and its value: in an assignment, a pair or a table.
#define HEADER_SEPARATOR QUOTE R"(?\]?[ \t]{0,40}(?::|=|:=|=>|,)\s{0,40}(?:[bfr]?)" QUOTE ")?"
// After a scheme such as `Bearer`. `pprint` ends the string there, and goes on in the next line.
#define SCHEME_END "(?: {1,8}|%20| " QUOTE R"((?:\r?\n|\\n) {0,80})" QUOTE R"(|\r?\n {1,40}))"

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
    {token, "AKIA", "[A-Z0-9]{16,32}", is_aws_key_id},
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
    {token, "hf_|npm_", "[A-Za-z0-9]{30,255}", is_generated},
    {token, "pypi-", R"(AgE[\w-]{16,})"},
    {word, "pypi-", R"([\w-]{32,})", is_generated},
    // Groq, xAI, Perplexity, Replicate, NVIDIA, Tavily, Pinecone, LangSmith, Weights & Biases,
    // Docker Hub, DigitalOcean, Shopify, Grafana, Tailscale, Vault, Atlassian, age
    {word,
     "gsk_|xai-|pplx-|r8_|nvapi-|tvly-|pcsk_|lsv2_|wandb_v1_|dckr_pat_|dop_v1_|shpat_|glsa_|tskey-|"
     "hvs.|"
     "ATATT3|AGE-SECRET-KEY-1",
     R"([\w-]{24,255})", is_random},
    // SendGrid
    {word, "SG.", R"([\w-]{22}\.[\w-]{43})"},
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
    // Passwords in URLs: as they should be written, and with a `/`. Tokens in the user's place.
    {value, "://", R"([^\s/:"'<>\[]{0,128}:([^\s/"'<>]+)@(?:sha256:)?)", is_url_password},
    {value, "://", R"([\w.%+-]{0,40}:([^\s/"'<>@]{0,48}/[^\s"'<>@]{0,48})@(?:sha256:)?)",
     is_url_password},
    {value, "://", R"(([\w.~%+=-]{16,})(?::[\w-]{0,13})?@)", is_url_token},
    // Headers
    {value, "authorization",
     HEADER_SEPARATOR "(?:bearer|basic|token|bot|apikey|api-key|key|negotiate|ntlm)" SCHEME_END
                      R"(([\w.~+/=:|-]{4,}))",
     is_header_credential},
    {value, "bearer", SCHEME_END R"(([\w.~+/=-]{16,}))", is_bearer_token},
    {.shape = value, .triggers = "cookie", .reader = read_cookies},
    // Values that are known by their names
    {.shape = value,
     .triggers = "key|token|secret|pass|pwd|cred|auth|pat|jwt|bearer|sig",
     .reader = read_named_value},
    {.shape = value,
     .triggers = R"( -u| -p| -a|'-u|'-p|'-a|"-u|"-p|"-a|--user|--proxy-user|--auth)",
     .reader = read_program_option},
});
static_assert(rules.size() <= max_secret_rules);

/// Calls `visit` with each trigger of each rule.
constexpr void for_each_trigger(auto visit) {
  for (std::size_t index = 0; index < rules.size(); ++index) {
    const std::string_view list = rules[index].triggers;
    for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
      for (end = start; end < list.size() && list[end] != '|';)
        ++end;
      visit(Trigger{list.substr(start, end - start), index, &rules[index]});
    }
  }
}

/// Finds triggers with three look-ups a byte. Those that share their first two bytes share a bit,
/// which is set where one of their stems has that byte.
struct Prefilter {
  /// The bit for a stem that a carriage return breaks: a key's first letter, the return, and any
  /// byte.
  static constexpr std::uint64_t broken_stem = 1;

  /// Sorted by their first byte, in lower case.
  std::array<Trigger, 128> triggers;
  /// Where those with each first byte start.
  std::array<std::uint8_t, 129> starts{};
  std::array<std::array<std::uint64_t, 256>, trigger_stem> bits{};

  constexpr Prefilter() {
    for_each_trigger([&](const Trigger& trigger) { ++starts.at(first_byte(trigger.text) + 1); });
    for (std::size_t byte = 1; byte < starts.size(); ++byte)
      starts[byte] += starts[byte - 1];
    auto next = starts;
    for_each_trigger([&](const Trigger& trigger) {
      triggers.at(next[first_byte(trigger.text)]++) = trigger;
      add_stem(trigger);
    });
    bits[1]['\r'] |= broken_stem;
    for (std::uint64_t& any_byte : bits[2])
      any_byte |= broken_stem;
  }

  static constexpr std::size_t first_byte(std::string_view text) {
    return static_cast<unsigned char>(ascii::lower(text[0]));
  }

  constexpr void add_stem(const Trigger& trigger) {
    const auto byte = [](char c) { return static_cast<unsigned char>(c); };
    // Stems that share a bit by chance only make for a few more candidates.
    const std::uint64_t bit = std::uint64_t{2}
                              << (byte(trigger.text[0]) * 31U + byte(trigger.text[1])) % 63;
    for (std::size_t i = 0; i < trigger_stem; ++i) {
      const char c = trigger.text.at(i);
      bits[i][byte(c)] |= bit;
      if (trigger.rule->shape == value && ascii::is_lower(c))
        bits[i][byte(c) - 32U] |= bit;
    }
    if (trigger.rule->shape != value) {
      bits[0][byte(trigger.text[0])] |= broken_stem;
      bits[2]['\r'] |= bit;
    }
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

/// Puts each literal, escape and class of `pattern` between `open` and `close`.
std::string wrap_atoms(std::string_view pattern, std::string_view open, std::string_view close) {
  std::string result;
  for (std::size_t length = 0; !pattern.empty(); pattern.remove_prefix(length)) {
    length = pattern.starts_with("(?:") ? 3
             : pattern[0] == '{'        ? pattern.find('}') + 1
                                        : atom_length(pattern);
    if (ascii::is_among(pattern[0], "(){|?*+"))
      result += pattern.substr(0, length);
    else
      result.append(open).append(pattern.substr(0, length)).append(close);
  }
  return result;
}

/// Whether a rule is for a key of one line, which a stray carriage return must not hide.
bool spans_returns(const SecretRule& rule) {
  return rule.shape != value && !rule.triggers.starts_with("-----");
}

enum class Form { whole, beginnings };

const RE2& compiled(std::size_t rule_index, Form form) {
  struct CompiledRule {
    std::once_flag once;
    std::unique_ptr<RE2> regex;
  };
  static std::array<std::array<CompiledRule, 2>, rules.size()> slots;
  CompiledRule& slot = slots[rule_index][static_cast<std::size_t>(form)];
  std::call_once(slot.once, [&] {
    const SecretRule& rule = rules[rule_index];
    RE2::Options options(RE2::Latin1);
    options.set_case_sensitive(rule.shape != value);
    std::string pattern(rule.pattern);
    if (spans_returns(rule))
      pattern = wrap_atoms(pattern, "(?:\\r?", ")");
    // RE2 has no partial matching. Letting each atom match the end of the text as well gives a
    // pattern for every beginning of a match.
    if (form == Form::beginnings)
      pattern = wrap_atoms(pattern, "(?:", "|\\z)");
    slot.regex = std::make_unique<RE2>(pattern, options);
  });
  return *slot.regex;
}

/// Runs a rule's pattern on what follows its trigger.
std::optional<PatternMatch> run(const Trigger& trigger, Form form, std::string_view rest) {
  const RE2& regex = compiled(trigger.rule_index, form);
  const re2::StringPiece text(rest.data(), rest.size());
  const auto anchor = form == Form::whole ? RE2::ANCHOR_START : RE2::ANCHOR_BOTH;
  const std::size_t from = *trigger.length_in(rest);
  // Without groups RE2 uses its fastest engine, and most attempts fail.
  if (!regex.Match(text, from, text.size(), anchor, nullptr, 0))
    return std::nullopt;
  const bool has_group = trigger.rule->shape == value;
  if (form == Form::beginnings && !has_group)
    return PatternMatch{.value = rest};
  std::array<re2::StringPiece, 2> groups;
  regex.Match(text, from, text.size(), anchor, groups.data(), has_group ? 2 : 1);
  if (!has_group)
    return PatternMatch{.value = rest.substr(0, from + groups[0].size())};
  return PatternMatch{.lead = {rest.data(), groups[1].data()},
                      .value = {groups[1].data(), groups[1].size()},
                      .trail = {groups[1].end(), groups[0].end()}};
}

/// A progress line that is drawn over a whole key begins with a word or a number, which is no part
/// of the key.
std::string_view without_redrawn_line(std::string_view key) {
  using namespace ascii;
  constexpr std::size_t shortest_whole_key = 20;
  for (std::size_t at = 0, returns = 0; (at = key.find('\r', at)) != std::string_view::npos;
       ++at, ++returns) {
    const std::string_view next = leading(key.substr(at + 1), is_name_part);
    const bool is_number = only(next, is_digit) && next.size() <= 6;
    const bool is_word = next.size() >= 3 && only(next.substr(1), is_lower) && !looks_random(next);
    if (at - returns >= shortest_whole_key && (is_number || is_word))
      return key.substr(0, at);
  }
  return key;
}

} // namespace

std::optional<std::size_t> Trigger::length_in(std::string_view rest) const {
  std::size_t length = 0;
  for (std::size_t i = 0; i < text.size() && length < rest.size(); ++i, ++length) {
    if (rest[length] == '\r' && i > 0 && spans_returns(*rule) && ++length == rest.size())
      break;
    if ((rule->shape == value ? ascii::lower(rest[length]) : rest[length]) != text[i])
      return std::nullopt;
  }
  return length;
}

std::optional<std::size_t> Trigger::undecided(std::string_view rest) const {
  if (length_in(rest) == rest.size())
    return rule->shape == value ? rest.size() : 0;
  const auto beginning = run(*this, Form::beginnings, rest);
  return beginning ? std::optional(beginning->lead.size()) : std::nullopt;
}

std::optional<PatternMatch> Trigger::match(std::string_view rest) const {
  auto found = length_in(rest) == rest.size() ? std::nullopt : run(*this, Form::whole, rest);
  if (found && spans_returns(*rule))
    found->value = without_redrawn_line(found->value);
  return found;
}

const Trigger* TriggerScan::next() {
  const auto bits = [text = text_](std::size_t index, std::size_t position) {
    return prefilter.bits[index][static_cast<unsigned char>(text[position + index])];
  };
  if (candidates_.empty()) {
    std::size_t at = next_;
    std::uint64_t found = 0;
    for (; found == 0 && at + trigger_stem <= text_.size(); ++at)
      found = bits(0, at) & bits(1, at) & bits(2, at);
    for (; found == 0 && at < text_.size(); ++at)
      found = bits(0, at) & (at + 1 < text_.size() ? bits(1, at) : ~std::uint64_t{0});
    next_ = at;
    if (found == 0)
      return nullptr;
    const std::size_t first = Prefilter::first_byte(text_.substr(position()));
    candidates_ = std::span(prefilter.triggers)
                      .first(prefilter.starts[first + 1])
                      .subspan(prefilter.starts[first]);
  }
  const Trigger* trigger = &candidates_.front();
  candidates_ = candidates_.subspan(1);
  return trigger;
}

} // namespace holdfast
