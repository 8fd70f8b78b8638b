#pragma once

#include "protocol/base/serial.hpp"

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
  pack,
  cell,
  reply,
  interrupt,
  orphan,
  ping,
  operate,
  input,
  pull,
  abandon,
  // From either end.
  unsupported,
  /// Stands for a verb that this release does not know. The payload is then its name.
  unknown,
  // From the far side.
  hello,
  secrets,
  gone,
  cannot,
  failed,
  refused,
  pong,
  disposed,
  end,
  taken,
  output,
  operated,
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

/// Appends the frame's header as a line, and then `bytes` as they are, in place of its payload.
void append_raw_frame(std::string& out, const Frame& header, std::string_view bytes);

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
  /// Whether a frame has begun and not yet ended.
  [[nodiscard]] bool in_frame() const;
  /// The start of what lay outside frames.
  [[nodiscard]] const std::string& noise() const { return noise_; }

private:
  /// A raw frame whose header has been read.
  struct RawFrame {
    Frame frame;
    std::size_t length = 0;
    std::string claimed_checksum;
    std::uint32_t header_checksum = 0;
  };

  void read_raw(std::string_view& bytes, std::vector<Frame>& frames);
  bool begin_raw(std::string_view text);
  void keep_partial(std::string_view bytes);
  void read_line(std::string_view line, std::vector<Frame>& frames);
  void add_noise(std::string_view text);

  std::string partial_;
  std::optional<RawFrame> raw_;
  std::string noise_;
  bool damaged_ = false;
};

} // namespace holdfast
