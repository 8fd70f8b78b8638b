#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace holdfast::cli {

/// Turns bytes into lines, with bounded memory whatever the bytes are.
class LineSplitter {
public:
  struct Listener {
    /// Without its newline. The view is valid during the call.
    std::function<void(std::string_view)> on_line;
    /// The start of a line that has passed `limits::request_bytes`. The rest of it is skipped.
    std::function<void(std::string_view)> on_long_line;
    /// The last bytes of that line, once they have come.
    std::function<void(std::string_view)> on_long_line_end;
  };

  explicit LineSplitter(Listener listener) : listener_(std::move(listener)) {}

  void receive(std::string_view bytes);
  /// The last line needs no newline.
  void finish() { take_piece({}, true); }
  /// No line is delivered after this, not even from the bytes that are being split.
  void stop() { stopped_ = true; }

private:
  void take_piece(std::string_view piece, bool ends_line);
  void skip_piece(std::string_view piece, bool ends_line);

  Listener listener_;
  /// While skipping, only its last bytes.
  std::string partial_line_;
  bool skipping_ = false;
  bool stopped_ = false;
};

} // namespace holdfast::cli
