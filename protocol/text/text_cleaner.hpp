#pragma once

#include "protocol/text/secret_finder.hpp"

namespace holdfast {

/// Turns one unbroken stretch of raw output into clean text, as soon as that is safe.
class TextCleaner {
public:
  enum class Start { beginning, after_gap };

  TextCleaner(std::span<const std::string> spellings, Start start);

  void feed(std::string_view raw, std::uint64_t origin, TracedText& out);
  void finish(TracedText& out);

private:
  void release(bool ended, TracedText& out);
  void copy_until(std::uint64_t position, TracedText& out);
  void drop_until(std::uint64_t position);
  void mask(Span secret, TracedText& out);
  void forget_released();

  TerminalFilter filter_;
  VisibleText visible_;
  SecretFinder finder_;
  bool after_gap_;
  std::vector<Span> secrets_;
  std::uint64_t released_ = 0;
  std::size_t released_invisibles_ = 0;
  /// Secrets that touch share one mask.
  std::optional<std::uint64_t> mask_end_;
};

} // namespace holdfast
