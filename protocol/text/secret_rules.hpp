#pragma once

#include "protocol/text/secret_checks.hpp"

#include <cstdint>
#include <optional>

namespace holdfast {

/// One kind of secret.
struct SecretRule {
  enum class Shape {
    /// The whole match is secret.
    token,
    /// The same, but the prefix is common inside words, so it counts only at the start of one.
    word,
    /// Group 1 is secret, and the text around it ignores case.
    value,
  };

  Shape shape;
  /// Every match begins with one of these, which are separated by `|` and have 3 bytes or more.
  std::string_view triggers;
  /// RE2 syntax, over bytes, for what follows the trigger.
  std::string_view pattern;
  /// Has the last word, if there is one.
  bool (*check)(const Suspect&) = nullptr;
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
  [[nodiscard]] bool fits(std::string_view rest) const;
  /// If more bytes after `rest` could change the rule's verdict: where the secret would start.
  [[nodiscard]] std::optional<std::size_t> undecided(std::string_view rest) const;
  /// The secret part of the match at the start of `rest`.
  [[nodiscard]] std::optional<std::string_view> match(std::string_view rest) const;
};

/// Walks through the places where a trigger may begin, the last bytes of the text included.
class TriggerScan {
public:
  TriggerScan(std::string_view text, std::size_t from) : text_(text), next_(from) {}

  /// Null at the end.
  const Trigger* next();
  [[nodiscard]] std::size_t position() const { return next_ - 1; }

private:
  std::string_view text_;
  std::size_t next_;
  std::uint64_t candidates_ = 0;
};

} // namespace holdfast
