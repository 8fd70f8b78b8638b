#pragma once

#include "protocol/wire/frame.hpp"

#include <list>
#include <string>

namespace holdfast {

/// Frames for the far side, kept until a `pong` confirms them. Each command repeats the rest.
class Outbox {
public:
  /// A frame's place in the order of sending.
  using Mark = Serial<struct OutboxTag>;

  Mark add(const Frame& frame);
  /// Returns the mark of the last piece, without which the far side does nothing.
  Mark add_document(const Frame& model, std::string_view document);
  void clear();

  /// A new command begins, and has been given nothing yet.
  void rewind();
  /// Appends what this command lacks, while `out` stays within `limit`, with pings between.
  void take(std::string& out, std::size_t limit);
  void append_ping(std::string& out);
  void confirm(std::uint64_t pong);
  /// There is proof that this command delivered nothing.
  void retract();

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] bool has_untaken() const { return next_ != entries_.end(); }
  /// Whether that frame may have reached the far side.
  [[nodiscard]] bool handed_over(Mark mark) const { return mark <= handed_over_; }
  /// Whether some unconfirmed frame may have.
  [[nodiscard]] bool exposed() const { return !empty() && handed_over(entries_.front().mark); }

private:
  struct Entry {
    Mark mark;
    std::string line;
  };

  std::list<Entry> entries_;
  std::list<Entry>::iterator next_ = entries_.end();
  Mark last_added_;
  Mark last_taken_;
  Mark handed_over_;
  Mark handed_over_before_;
  std::size_t bytes_since_ping_ = 0;
};

} // namespace holdfast
