#pragma once

#include "protocol/text/secret_checks.hpp"
#include "protocol/text/secret_readers.hpp"

#include <cstdint>
#include <optional>
#include <span>

namespace holdfast {

/// One kind of secret.
struct SecretRule {
  enum class Shape {
    /// The whole match is secret.
    token,
    /// Like `token`, but its prefix is common inside words, so it counts only at the start of one.
    word,
    /// Group 1, or what the reader takes, is secret. The text around it ignores case.
    value,
  };

  Shape shape;
  /// Every match begins with one of these, which are separated by `|` and have 3 bytes or more.
  std::string_view triggers;
  /// RE2 syntax, over bytes, for what follows the trigger.
  std::string_view pattern;
  /// If set, decides whether a match of the pattern is really a secret.
  bool (*check)(const PatternMatch&) = nullptr;
  /// If set, is used in place of the pattern and the check.
  void (*reader)(const Preceding&, Lookahead&) = nullptr;
};

/// No more than this many rules fit in the table.
inline constexpr std::size_t max_secret_rules = 32;
/// It takes this many bytes to recognise the beginning of a trigger.
inline constexpr std::size_t trigger_stem = 3;

/// A literal that makes it worth running a rule. Nothing is compiled until one is seen.
struct Trigger {
  std::string_view text;
  std::size_t rule_index = 0;
  const SecretRule* rule = nullptr;

  /// Whether `rest` begins with the trigger, or ends inside it.
  [[nodiscard]] bool fits(std::string_view rest) const { return length_in(rest).has_value(); }
  /// If it fits: how many bytes of `rest` it takes. A key's prefix may have a carriage return in
  /// it.
  [[nodiscard]] std::optional<std::size_t> length_in(std::string_view rest) const;
  /// If more bytes after `rest` could change the rule's verdict: where the secret would start.
  [[nodiscard]] std::optional<std::size_t> undecided(std::string_view rest) const;
  /// The pattern's match at the start of `rest`.
  [[nodiscard]] std::optional<PatternMatch> match(std::string_view rest) const;
};

/// Walks through the places where a trigger may begin, the last bytes of the text included.
class TriggerScan {
public:
  TriggerScan(std::string_view text, std::size_t from) : text_(text), next_(from) {}

  /// The next trigger that may begin at `position`, or null at the end of the text.
  const Trigger* next();
  [[nodiscard]] std::size_t position() const { return next_ - 1; }

private:
  std::string_view text_;
  std::size_t next_;
  /// The triggers that are still to be returned for this place.
  std::span<const Trigger> candidates_;
};

} // namespace holdfast
