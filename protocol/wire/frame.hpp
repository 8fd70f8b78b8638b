#pragma once

#include "protocol/model/serial.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

/// docs/wire.md says what each means.
enum class Verb {
  // From the host.
  open,
  cell,
  reply,
  interrupt,
  orphan,
  ping,
  // From the far side.
  hello,
  gone,
  cannot,
  failed,
  refused,
  pong,
  disposed,
  end,
  // The numbered events of a cell.
  started,
  out,
  err,
  value,
  background,
  call,
  skip,
  display,
  finished,
};

std::string_view name_of(Verb verb);

constexpr bool is_event(Verb verb) {
  return verb >= Verb::started;
}

struct Frame {
  Verb verb = Verb::ping;
  CellNumber cell;
  std::uint64_t index = 0;
  std::uint64_t offset = 0;
  std::uint64_t total = 0;
  std::string payload;

  friend bool operator==(const Frame&, const Frame&) = default;
};

/// Appends the frame as a line.
void append_frame(std::string& out, const Frame& frame);

/// `document` in frames like `model` of at most `piece_bytes` each; always at least one.
std::vector<Frame> split_document(const Frame& model, std::string_view document,
                                  std::size_t piece_bytes);

/// Puts the consecutive pieces of a document together again.
class DocumentAssembler {
public:
  /// The document, if `piece` completes it. One with a hole, or too large, is dropped.
  std::optional<std::string> add(Frame piece);

private:
  std::string text_;
};

/// Finds the frames in a command's output, however it is split, in bounded memory.
class FrameReader {
public:
  /// Appends the frames that `bytes` completes. Nothing after a damaged frame is read.
  void read(std::string_view bytes, std::vector<Frame>& frames);
  /// The output has ended. Some transports trim the last newline.
  void finish(std::vector<Frame>& frames);

  [[nodiscard]] bool damaged() const { return damaged_; }
  /// The start of what lay outside frames.
  [[nodiscard]] const std::string& noise() const { return noise_; }

private:
  void keep_partial(std::string_view bytes);
  void read_line(std::string_view line, std::vector<Frame>& frames);
  void add_noise(std::string_view text);

  std::string partial_;
  std::string noise_;
  bool damaged_ = false;
};

} // namespace holdfast
