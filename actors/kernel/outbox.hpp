#pragma once

#include "protocol/base/time.hpp"
#include "protocol/wire/documents.hpp"
#include "protocol/wire/frame.hpp"

#include <list>
#include <span>
#include <string>

namespace holdfast {

/// Frames for the far side, kept until a `pong` confirms them. Each command repeats the rest.
class Outbox {
public:
  /// A frame's place in the order of sending.
  using Mark = Serial<struct OutboxTag>;

  Outbox() = default;
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;

  Mark add(const Frame& frame);
  /// Returns the mark of the last piece, without which the far side does nothing.
  Mark add_document(const Frame& model, std::string_view document);
  /// `bytes` follow the header as they are.
  void add_raw(const Frame& header, std::string_view bytes);
  /// `packs` are indices into `runner::packs`.
  void add_packs(std::span<const std::size_t> packs);
  /// Adds the packs, and then the cell's document.
  Mark add_cell(CellNumber cell, std::span<const std::size_t> packs, std::string_view document);
  void add_reply(CellNumber cell, ToolCallId call, const ToolReply& reply);
  void add_interrupt(CellNumber cell, std::uint64_t request, std::optional<Duration> grace);
  void clear();
  /// Drops the frames with that verb, sent or not.
  void remove(Verb verb);

  /// A new command begins, and has been given nothing yet.
  void rewind();
  /// Appends what this command lacks, while `out` stays within `limit`, with pings between.
  void take(std::string& out, std::size_t limit);
  /// The ping's number is the mark of the last frame that this command was given.
  void append_ping(std::string& out);
  /// Forgets the frames up to that mark, which a `pong` has repeated.
  void confirm(std::uint64_t pong);
  /// There is proof that this command delivered nothing.
  void retract();

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] bool has_untaken() const { return next_ != entries_.end(); }
  /// Whether that frame may have reached the far side.
  [[nodiscard]] bool handed_over(Mark mark) const { return mark <= handed_over_; }
  /// Whether that frame may have reached the far side through an earlier command.
  [[nodiscard]] bool handed_over_earlier(Mark mark) const { return mark <= handed_over_before_; }
  /// Whether any unconfirmed frame may have reached the far side.
  [[nodiscard]] bool exposed() const { return !empty() && handed_over(entries_.front().mark); }

private:
  struct Entry {
    Mark mark;
    Verb verb = Verb::ping;
    std::string line;
  };

  Entry& add_entry(Verb verb);

  std::list<Entry> entries_;
  /// The first entry that the present command has not been given.
  std::list<Entry>::iterator next_ = entries_.end();
  Mark last_added_;
  Mark last_taken_;
  Mark handed_over_;
  Mark handed_over_before_;
  std::size_t bytes_since_ping_ = 0;
};

} // namespace holdfast
