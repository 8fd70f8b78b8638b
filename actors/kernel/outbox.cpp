#include "actors/kernel/outbox.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/wire/runner_program.hpp"

#include <algorithm>

namespace holdfast {

Outbox::Entry& Outbox::add_entry(Verb verb) {
  Entry& entry = entries_.emplace_back(Entry{last_added_.advance(), verb});
  if (!has_untaken()) {
    --next_;
  }
  return entry;
}

Outbox::Mark Outbox::add(const Frame& frame) {
  append_frame(add_entry(frame.verb).line, frame);
  return last_added_;
}

void Outbox::add_raw(const Frame& header, std::string_view bytes) {
  append_raw_frame(add_entry(header.verb).line, header, bytes);
}

Outbox::Mark Outbox::add_document(const Frame& model, std::string_view document) {
  for (const Frame& piece : split_document(model, document, limits::piece_bytes)) {
    add(piece);
  }
  return last_added_;
}

void Outbox::add_packs(std::span<const std::size_t> packs) {
  for (const std::size_t place : packs) {
    add_document({.verb = Verb::pack, .index = place}, runner::packs.at(place).document());
  }
}

Outbox::Mark Outbox::add_cell(CellNumber cell, std::span<const std::size_t> packs,
                              std::string_view document) {
  add_packs(packs);
  return add_document({Verb::cell, cell}, document);
}

void Outbox::add_reply(CellNumber cell, ToolCallId call, const ToolReply& reply) {
  add_document({Verb::reply, cell, call.value}, reply_document(reply));
}

void Outbox::add_interrupt(CellNumber cell, std::uint64_t request, std::optional<Duration> grace) {
  // Whole nanoseconds, because a decimal point would depend on the locale.
  add_document({Verb::interrupt, cell, request},
               grace ? std::to_string(grace->count()) + "e-9" : std::string{});
}

void Outbox::clear() {
  entries_.clear();
  next_ = entries_.end();
  bytes_since_ping_ = 0;
}

void Outbox::remove(Verb verb) {
  const auto has_verb = [verb](const Entry& entry) { return entry.verb == verb; };
  next_ = std::find_if_not(next_, entries_.end(), has_verb);
  entries_.remove_if(has_verb);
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
