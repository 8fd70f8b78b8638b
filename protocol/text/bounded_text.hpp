#pragma once

#include "protocol/text/captured_text.hpp"
#include "protocol/text/traced_text.hpp"

#include <functional>

namespace holdfast {

/// Keeps the head of a clean text as it comes, and its tail until the end is known.
class BoundedText {
public:
  void append(const TracedText& text);
  /// Notes that bytes are missing here. There is one gap at most, so a second one also drops all
  /// the text since the first.
  void add_gap();
  /// Joins the tail to the head. `total` counts the raw bytes.
  void finish(std::uint64_t total);

  [[nodiscard]] std::string_view text() const { return text_.view(); }
  [[nodiscard]] Excerpt excerpt(std::size_t limit, std::uint64_t total) const;

  /// Takes a stretch of the text, and whether the output ends with it.
  using Rewrite =
      std::function<TracedText(const TracedText&, std::size_t from, std::size_t to, bool is_last)>;
  /// A copy for `excerpt`, in which the text on each side of the gap has been rewritten.
  [[nodiscard]] BoundedText rewritten(const Rewrite& rewrite) const;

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
