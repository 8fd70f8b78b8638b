#include "actors/session/whole_streams.hpp"

namespace holdfast {

void WholeStreams::add(const Frame& event) {
  const bool pulled = event.verb == Verb::output;
  if (event.verb == Verb::out || (pulled && event.index == 1)) {
    show(OutputStream::out, out_.add(event.offset, event.payload));
  } else if (event.verb == Verb::err || pulled) {
    show(OutputStream::err, err_.add(event.offset, event.payload));
  }
}

void WholeStreams::finish() {
  show(OutputStream::out, out_.finish());
  show(OutputStream::err, err_.finish());
  if (caller_->on_end) {
    caller_->on_end(OutputStream::out, out_.changes());
    caller_->on_end(OutputStream::err, err_.changes());
  }
}

void WholeStreams::show(OutputStream stream, std::string_view text) {
  if (!text.empty()) {
    port_.show(call_, stream, text);
  }
}

} // namespace holdfast
