#include "protocol/text/bounded_text.hpp"

#include "protocol/base/limits.hpp"

#include <algorithm>

namespace holdfast {
namespace {

constexpr std::size_t longest_marker = 64;

std::string marker(std::uint64_t omitted) {
  return "\n[... " + std::to_string(omitted) + " bytes omitted ...]\n";
}

} // namespace

void BoundedText::append(const TracedText& text) {
  std::size_t taken = 0;
  if (!head_closed_) {
    taken = text.round_down(std::min(text.size(), limits::text_head_bytes - text_.size()));
    if (text.size() > 0 || text.has_seam(0))
      text_.append(text, 0, taken);
    head_closed_ = taken < text.size();
  }
  if (taken < text.size())
    tail_.append(text, taken, text.size());
  if (tail_.size() > 2 * limits::text_tail_bytes)
    keep_last(limits::text_tail_bytes);
}

void BoundedText::add_gap() {
  head_closed_ = true;
  has_gap_ = true;
  tail_.clear();
}

void BoundedText::finish(std::uint64_t total) {
  finished_ = true;
  if (has_gap_ || text_.size() + tail_.size() > limits::text_head_bytes + limits::text_tail_bytes) {
    keep_last(limits::text_tail_bytes - longest_marker);
    if (tail_.size() == 0)
      tail_.append({}, total);
    const std::uint64_t gap_start = text_.origin(text_.size());
    marker_start_ = text_.size();
    text_.append(marker(tail_.origin(0) - gap_start), gap_start);
    marker_end_ = text_.size();
  }
  if (head_closed_)
    text_.append(tail_, 0, tail_.size());
  tail_ = {};
}

Excerpt BoundedText::excerpt(std::size_t limit, std::uint64_t total) const {
  const std::size_t size = text_.size();
  const bool tail_waits = head_closed_ && !finished_;
  if (size <= limit && !has_gap_ && !tail_waits)
    return {std::string(text()), false, total, total, 0};

  std::size_t head_end = size;
  std::size_t tail_start = size;
  if (size > limit) {
    const std::size_t head_share = limit * 2 / 5;
    head_end = text_.round_down(head_share);
    tail_start = text_.round_up(size - (limit - head_share));
  }
  if (has_gap_ && finished_) {
    head_end = std::min(head_end, marker_start_);
    tail_start = size > limit ? std::max(tail_start, marker_end_) : marker_end_;
  }
  const std::uint64_t end = tail_waits ? text_.origin(size) : total;
  const std::uint64_t tail_bytes = tail_start == size ? 0 : end - text_.origin(tail_start);
  const std::uint64_t omitted = total - tail_bytes - text_.origin(head_end);
  std::string joined(text().substr(0, head_end));
  joined.append(marker(omitted)).append(text().substr(tail_start));
  return {std::move(joined), true, total, total - omitted, omitted};
}

BoundedText BoundedText::rewritten(const Rewrite& rewrite) const {
  BoundedText copy;
  copy.head_closed_ = head_closed_;
  copy.has_gap_ = has_gap_;
  copy.finished_ = finished_;
  if (!has_gap_ || !finished_) {
    copy.text_ = rewrite(text_, 0, text_.size(), finished_ || !head_closed_);
    return copy;
  }
  copy.text_ = rewrite(text_, 0, marker_start_, false);
  copy.marker_start_ = copy.text_.size();
  copy.text_.append(text_, marker_start_, marker_end_);
  copy.marker_end_ = copy.text_.size();
  const TracedText tail = rewrite(text_, marker_end_, text_.size(), true);
  copy.text_.append(tail, 0, tail.size());
  return copy;
}

void BoundedText::keep_last(std::size_t bytes) {
  has_gap_ = true;
  if (tail_.size() > bytes)
    tail_.drop_front(tail_.round_up(tail_.size() - bytes));
}

} // namespace holdfast
