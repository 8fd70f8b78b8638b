#include "tools/holdfast/rpc/line_splitter.hpp"

#include "protocol/base/limits.hpp"

#include <algorithm>
#include <utility>

namespace holdfast::cli {

void LineSplitter::receive(std::string_view bytes) {
  while (!stopped_ && !bytes.empty()) {
    const std::size_t newline = bytes.find('\n');
    const bool ends_line = newline != std::string_view::npos;
    take_piece(bytes.substr(0, newline), ends_line);
    bytes.remove_prefix(ends_line ? newline + 1 : bytes.size());
  }
}

void LineSplitter::take_piece(std::string_view piece, bool ends_line) {
  if (skipping_) {
    skip_piece(piece, ends_line);
  } else if (partial_line_.size() + piece.size() > limits::request_bytes) {
    listener_.on_long_line(std::string_view(partial_line_).substr(0, limits::salvaged_bytes));
    skip_piece(piece, ends_line);
  } else if (!ends_line) {
    partial_line_ += piece;
  } else if (partial_line_.empty()) {
    listener_.on_line(piece);
  } else {
    partial_line_ += piece;
    listener_.on_line(std::exchange(partial_line_, {}));
  }
}

void LineSplitter::skip_piece(std::string_view piece, bool ends_line) {
  const std::size_t kept = std::min(partial_line_.size(), limits::salvaged_bytes);
  std::string end = partial_line_.substr(partial_line_.size() - kept).append(piece);
  // Unlike assigning, this gives the long line's memory back.
  partial_line_.swap(end);
  skipping_ = !ends_line;
  if (ends_line) {
    listener_.on_long_line_end(std::exchange(partial_line_, {}));
  }
}

} // namespace holdfast::cli
