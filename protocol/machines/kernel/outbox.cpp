#include "protocol/machines/kernel/outbox.hpp"

#include "protocol/model/limits.hpp"

#include <algorithm>

namespace holdfast {

Outbox::Mark Outbox::add(const Frame& frame) {
  Entry& entry = entries_.emplace_back(Entry{last_added_.advance()});
  append_frame(entry.line, frame);
  if (!has_untaken()) {
    --next_;
  }
  return entry.mark;
}

Outbox::Mark Outbox::add_document(const Frame& model, std::string_view document) {
  for (const Frame& piece : split_document(model, document, limits::piece_bytes)) {
    add(piece);
  }
  return last_added_;
}

void Outbox::clear() {
  entries_.clear();
  next_ = entries_.end();
  bytes_since_ping_ = 0;
}

void Outbox::rewind() {
  next_ = entries_.begin();
  last_taken_ = {};
  handed_over_before_ = handed_over_;
}

void Outbox::take(std::string& out, std::size_t limit) {
  for (; has_untaken() && out.size() + next_->line.size() <= limit; ++next_) {
    out += next_->line;
    last_taken_ = next_->mark;
    handed_over_ = std::max(handed_over_, last_taken_);
    // The pongs tell a slow upload from a stalled one.
    bytes_since_ping_ += next_->line.size();
    if (bytes_since_ping_ >= limits::piece_bytes) {
      append_ping(out);
    }
  }
}

void Outbox::append_ping(std::string& out) {
  append_frame(out, {.verb = Verb::ping, .index = last_taken_.value});
  bytes_since_ping_ = 0;
}

void Outbox::confirm(std::uint64_t pong) {
  while (entries_.begin() != next_ && entries_.front().mark.value <= pong) {
    entries_.pop_front();
  }
}

void Outbox::retract() {
  handed_over_ = handed_over_before_;
}

} // namespace holdfast
