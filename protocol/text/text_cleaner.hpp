#pragma once

#include "protocol/text/secret_finder.hpp"

namespace holdfast {

/// Stands where a secret was.
inline constexpr std::string_view mask_text = "[REDACTED]";

/// Turns raw output into clean text, as soon as that is safe.
class TextCleaner {
public:
  enum class Masking { on, off };

  TextCleaner(std::span<const std::string> spellings, Masking masking);

  void feed(std::string_view raw, std::uint64_t origin, TracedText& out);
  void finish(TracedText& out);
  /// Bytes were lost here. What was held back could begin a secret, so it goes with them.
  void restart_after_gap();

  void take_moves(std::vector<CursorMove>& moves) { filter_.take_moves(moves); }
  /// Since the start or the latest gap.
  [[nodiscard]] bool repaired() const { return filter_.altered(); }
  [[nodiscard]] std::size_t masked() const { return masked_; }

private:
  void release(bool ended, TracedText& out);
  void copy_until(std::uint64_t position, TracedText& out);
  void drop_until(std::uint64_t position);
  void mask(Span secret, TracedText& out);
  void forget_released();

  std::span<const std::string> spellings_;
  Masking masking_;
  TerminalFilter filter_;
  VisibleText visible_;
  SecretFinder finder_;
  bool after_gap_ = false;
  std::size_t masked_ = 0;
  std::vector<Span> secrets_;
  std::uint64_t released_ = 0;
  std::size_t released_invisibles_ = 0;
  /// Secrets that touch share one mask.
  std::optional<std::uint64_t> mask_end_;
};

} // namespace holdfast
