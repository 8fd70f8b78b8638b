#pragma once

#include "protocol/base/time.hpp"
#include "protocol/wire/frame.hpp"

#include <optional>

namespace holdfast {

/// Tells from one command's traffic whether its backend's link has a queue. Mere traffic proves
/// nothing about another command, whose connection may be dead. Traffic that is late shows that
/// the other's answers may be waiting in the same queue.
class BacklogMeter {
public:
  /// `input_bytes` go with the command, and its answer can't be expected before `answer_from`.
  BacklogMeter(bool is_stream, std::size_t input_bytes, Time answer_from, Duration prompt)
      : is_stream_(is_stream), prompt_(prompt), waiting_since_(answer_from),
        unseen_input_(input_bytes) {}

  void wrote(std::size_t bytes, bool asks_for_pong, Time now);
  /// Returns whether this output, with the frames that it completes, shows a queue.
  bool shows_backlog(std::size_t bytes, const std::vector<Frame>& frames, Time now);

private:
  bool is_stream_;
  /// An answer that takes longer than this is late.
  Duration prompt_;
  /// Since when an answer has been owed.
  std::optional<Time> waiting_since_;
  std::size_t late_bytes_ = 0;
  /// The command's input, until a first frame shows that it has arrived.
  std::size_t unseen_input_;
  /// The part of a large document that no pong has confirmed.
  std::size_t uploading_ = 0;
  Time upload_began_;
};

} // namespace holdfast
