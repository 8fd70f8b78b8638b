#include "actors/backend/backlog_meter.hpp"

#include "protocol/base/limits.hpp"

#include <algorithm>
#include <utility>

namespace holdfast {

namespace {

/// One piece as a line, with the ping that follows it.
constexpr std::size_t line_bytes = limits::piece_bytes * 4 / 3 + 128;

} // namespace

void BacklogMeter::wrote(std::size_t bytes, bool asks_for_pong, Time now) {
  if (bytes >= limits::piece_bytes) {
    upload_began_ = uploading_ == 0 ? now : upload_began_;
    uploading_ += bytes;
  }
  if (asks_for_pong && !waiting_since_) {
    waiting_since_ = now;
  }
}

bool BacklogMeter::shows_backlog(std::size_t bytes, const std::vector<Frame>& frames, Time now) {
  const std::size_t input = frames.empty() ? 0 : std::exchange(unseen_input_, 0);
  if (waiting_since_ && now > *waiting_since_ + prompt_) {
    late_bytes_ += bytes + input;
  }
  bool upload_moved = false;
  for (const Frame& frame : frames) {
    const bool pong = frame.verb == Verb::pong;
    // A command that reads its input slowly says how far it has come.
    upload_moved |= pong && (frame.offset > 0 || (uploading_ > 0 && now > upload_began_ + prompt_));
    // No ping follows the last few pieces, so they count as confirmed with those before them.
    // An operation keeps its own queue short, and confirms its input with `taken`.
    const bool arrived =
        frame.verb == Verb::started || frame.verb == Verb::taken || frame.verb == Verb::operated;
    if (arrived || (pong && uploading_ < 2 * line_bytes)) {
      uploading_ = 0;
    } else if (pong) {
      uploading_ -= line_bytes;
    }
    // On `files` a `pong` or `hello` only opens the reply, and the rest of it is still owed.
    if (is_stream_ && (pong || frame.verb == Verb::hello)) {
      waiting_since_.reset();
    }
  }
  if (late_bytes_ < limits::backlog_bytes) {
    late_bytes_ = waiting_since_ ? late_bytes_ : 0;
    return upload_moved;
  }
  late_bytes_ = 0;
  return true;
}

} // namespace holdfast
