#pragma once

#include "protocol/text/captured_text.hpp"
#include "protocol/text/traced_text.hpp"

namespace holdfast {

/// Keeps the head of a clean text as it comes, and its tail until the end is known.
class BoundedText {
public:
  void append(const TracedText& text);
  /// Something is missing here. There is one gap at most, so a second takes in all since the first.
  void add_gap();
  /// Joins the tail to the head. `total` counts the raw bytes.
  void finish(std::uint64_t total);

  [[nodiscard]] std::string_view text() const { return text_.view(); }
  [[nodiscard]] Excerpt excerpt(std::size_t limit, std::uint64_t total) const;

private:
  void keep_last(std::size_t bytes);

  TracedText text_;
  TracedText tail_;
  bool head_closed_ = false;
  bool has_gap_ = false;
  bool finished_ = false;
  /// Where the gap's marker lies in the finished text.
  std::size_t marker_start_ = 0;
  std::size_t marker_end_ = 0;
};

} // namespace holdfast
