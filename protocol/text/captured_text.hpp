#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

/// Exact values to mask beside the built-in rules. Cheap to copy.
class Secrets {
public:
  Secrets() = default;
  explicit Secrets(std::vector<std::string> values);
  /// Turns masking off, the built-in rules too. Text is still repaired and stripped of escapes.
  static Secrets unmasked();

  [[nodiscard]] const std::vector<std::string>& values() const;
  /// Every way in which the values may be written. It lasts as long as this object or a copy.
  [[nodiscard]] std::span<const std::string> spellings() const;
  [[nodiscard]] bool masks() const { return masks_; }

private:
  struct Shared;
  std::shared_ptr<const Shared> shared_;
  bool masks_ = true;
};

/// The part of a text that goes into a result: all of it, or its head and tail around a marker.
struct Excerpt {
  std::string text;
  bool truncated = false;
  /// Raw bytes; `captured` and `omitted` add up to `total`.
  std::uint64_t total = 0;
  std::uint64_t captured = 0;
  std::uint64_t omitted = 0;
  /// Whether earlier states of a line were left out. Their bytes count with that line.
  bool redrawn = false;
  /// Secrets that appeared only once the lines were in their last state.
  std::size_t masked_after_redraws = 0;
};

/// The one pipeline for a text that leaves the host: repairs UTF-8, strips escapes, masks secrets
/// and bounds the size. Any split of the same bytes gives the same text. Unused, it costs nothing.
class CapturedText {
public:
  CapturedText();
  explicit CapturedText(Secrets secrets);
  CapturedText(CapturedText&& other) noexcept;
  CapturedText& operator=(CapturedText&& other) noexcept;
  ~CapturedText();

  /// These three return the cleaned text that has become safe to show, valid until the next call.
  std::string_view append(std::string_view raw);
  /// The far side dropped `count` bytes here. What follows is returned by `finish`.
  std::string_view skip(std::uint64_t count);
  std::string_view finish();

  /// Raw bytes so far, skipped ones included.
  [[nodiscard]] std::uint64_t raw_bytes() const;
  /// How many times a secret was replaced so far, also in parts that a bound then cut out.
  [[nodiscard]] std::size_t masked() const;
  /// All that the calls above returned, for the spill file.
  [[nodiscard]] std::string_view text() const;
  /// At most `limit` bytes and a marker: the first 40% and the last 60%. Works before `finish` too.
  [[nodiscard]] Excerpt excerpt(std::size_t limit) const;
  /// The same, after each redrawn line has been reduced to its last state.
  [[nodiscard]] Excerpt last_state(std::size_t limit) const;

private:
  struct State;
  State& state();

  Secrets secrets_;
  std::unique_ptr<State> state_;
};

/// A whole text through the same pipeline. Adds the number of replacements to `masked`, if given.
std::string clean_text(std::string_view raw, const Secrets& secrets, std::size_t limit,
                       std::size_t* masked = nullptr);

} // namespace holdfast
