#pragma once

#include "protocol/text/secret_rules.hpp"
#include "protocol/text/terminal_filter.hpp"

#include <span>

namespace holdfast {

/// Positions in the visible text.
struct Span {
  std::uint64_t start;
  std::uint64_t end;
};

/// Finds secrets in a growing text. Each rule gives its verdict on a place only when no later byte
/// can change it, which is why the way that the text arrives makes no difference.
class SecretFinder {
public:
  /// `spellings` are the exact texts to look for, and must outlive the finder.
  explicit SecretFinder(std::span<const std::string> spellings);

  /// Adds new secrets to `found`, in any order and perhaps overlapping. Returns the position before
  /// which no other can start.
  std::uint64_t scan(const VisibleText& visible, bool ended, std::vector<Span>& found);
  /// Text before this position won't be looked at again.
  [[nodiscard]] std::uint64_t needed_from() const;
  /// For a text whose beginning is lost: how much of it may be the end of a secret.
  [[nodiscard]] std::size_t secret_tail_length(std::string_view text) const;

private:
  struct Pass;
  struct TriggerSite;

  void find_spellings(Pass& pass);
  void follow_long_secrets(Pass& pass);
  void try_trigger(Pass& pass, const Trigger& trigger, std::size_t at);
  void try_reader(Pass& pass, const Trigger& trigger, const TriggerSite& place);
  void try_pattern(Pass& pass, const Trigger& trigger, const TriggerSite& place);

  std::span<const std::string> spellings_;
  std::vector<std::uint64_t> spelling_resume_;
  std::uint64_t resume_ = 0;
  /// Each rule has judged everything before its position.
  std::array<std::uint64_t, max_secret_rules> judged_{};
  /// The part of its last long value that each reader need not look into.
  std::array<Span, max_secret_rules> inside_value_{};

  /// A match that outgrew the look-ahead, and goes on for as long as its characters do.
  struct LongSecret {
    std::size_t rule_index;
    /// A private key, whose lines white space does not end.
    bool is_block;
  };
  std::vector<LongSecret> long_secrets_;
};

} // namespace holdfast
