#include "protocol/wire/frame.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/wire/base64.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace holdfast {
namespace {

constexpr std::string_view marker = "~hf1 ";
constexpr std::size_t checksum_digits = 8;
constexpr std::size_t number_digits = 20;
constexpr std::size_t longest_verb = 20;
constexpr std::size_t longest_header = 40 + 4 * number_digits;
// What a short cell says.
constexpr std::size_t usual_frames = 4;
// Leaves room to add to a number that the far side sent.
constexpr std::uint64_t largest_number = std::uint64_t{1} << 62U;

// In the order of the enum.
constexpr auto verb_names = std::to_array<std::string_view>(
    {"open",    "pack",       "cell",   "reply",    "interrupt",   "orphan",  "ping",
     "operate", "input",      "pull",   "abandon",  "unsupported", "unknown", "hello",
     "secrets", "gone",       "cannot", "failed",   "refused",     "pong",    "disposed",
     "end",     "taken",      "output", "operated", "started",     "stdout",  "stderr",
     "value",   "background", "call",   "skip",     "display",     "finished"});
static_assert(verb_names.size() == static_cast<std::size_t>(Verb::finished) + 1);

std::uint32_t crc_of(std::string_view bytes, std::uint32_t so_far = 0) {
  return libdeflate_crc32(so_far, bytes.data(), bytes.size());
}

std::string checksum(std::string_view body, std::uint32_t so_far = 0) {
  return to_hex(crc_of(body, so_far), checksum_digits);
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(std::min(text.size(), word.size() + 1));
  return word;
}

bool take_number(std::string_view& text, std::uint64_t& number) {
  const std::string_view word = take_word(text);
  const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
  return error == std::errc{} && end == word.end() && number <= largest_number;
}

/// Takes the verb and the four numbers. An unknown verb's name becomes the payload.
std::optional<Frame> take_header(std::string_view& text) {
  Frame frame;
  const std::string_view verb = take_word(text);
  if (verb.empty() || verb.size() > longest_verb || !take_number(text, frame.cell.value) ||
      !take_number(text, frame.index) || !take_number(text, frame.offset) ||
      !take_number(text, frame.total)) {
    return std::nullopt;
  }
  const auto* name = std::find(verb_names.begin(), verb_names.end(), verb);
  const bool known = name != verb_names.end();
  frame.verb = known ? static_cast<Verb>(name - verb_names.begin()) : Verb::unknown;
  frame.payload = known ? std::string_view{} : verb;
  return frame;
}

/// `text` is what follows the marker.
std::optional<Frame> parse_frame(std::string_view text) {
  if (text.ends_with('\r')) {
    text.remove_suffix(1);
  }
  const std::string_view claimed = take_word(text);
  // A transport that trims white space takes the blank before an empty payload too.
  if (text.size() > limits::frame_line_bytes ||
      (claimed != checksum(text) && claimed != checksum(std::string(text) + ' '))) {
    return std::nullopt;
  }
  auto frame = take_header(text);
  auto payload = frame ? decode_base64(text) : std::nullopt;
  if (!payload) {
    return std::nullopt;
  }
  if (frame->payload.empty()) {
    frame->payload = std::move(*payload);
  }
  return frame;
}

/// Appends all of a line that comes before the payload, with blanks for the checksum. Returns where
/// the text that the checksum covers begins.
std::size_t append_header(std::string& out, const Frame& frame, std::size_t room) {
  std::array<char, longest_header> header;
  char* end = std::ranges::copy(marker, header.data()).out;
  end = std::fill_n(end, checksum_digits + 1, ' ');
  end = std::ranges::copy(name_of(frame.verb), end).out;
  for (const std::uint64_t number : {frame.cell.value, frame.index, frame.offset, frame.total}) {
    *end++ = ' ';
    end = std::to_chars(end, end + number_digits, number).ptr;
  }
  *end++ = ' ';
  const std::size_t body_at = out.size() + marker.size() + checksum_digits + 1;
  out.reserve(out.size() + longest_header + room);
  out.append(header.data(), static_cast<std::size_t>(end - header.data()));
  return body_at;
}

void set_checksum(std::string& out, std::size_t body_at, std::string_view raw_bytes = {}) {
  const std::uint32_t line = crc_of(std::string_view(out).substr(body_at));
  to_hex(raw_bytes.empty() ? line : crc_of(raw_bytes, line), checksum_digits)
      .copy(&out[body_at - checksum_digits - 1], checksum_digits);
}

} // namespace

std::string_view name_of(Verb verb) {
  return verb_names.at(static_cast<std::size_t>(verb));
}

void append_frame(std::string& out, const Frame& frame) {
  const std::size_t body_at = append_header(out, frame, frame.payload.size() * 4 / 3);
  append_base64(out, frame.payload);
  set_checksum(out, body_at);
  out += '\n';
}

void append_raw_frame(std::string& out, const Frame& header, std::string_view bytes) {
  const std::size_t body_at = append_header(out, header, number_digits + bytes.size());
  out.append("*").append(std::to_string(bytes.size()));
  set_checksum(out, body_at, bytes);
  out.append("\n").append(bytes);
}

std::vector<Frame> split_document(const Frame& model, std::string_view document,
                                  std::size_t piece_bytes) {
  std::vector<Frame> pieces;
  for (std::size_t at = 0; at == 0 || at < document.size(); at += piece_bytes) {
    pieces.push_back({model.verb, model.cell, model.index, at, document.size(),
                      std::string(document.substr(at, piece_bytes))});
  }
  return pieces;
}

std::optional<std::string> DocumentAssembler::add(Frame piece) {
  if (piece.offset == 0) {
    text_ = std::move(piece.payload);
  } else if (piece.offset == text_.size() && piece.total <= limits::document_bytes + limits::mib &&
             piece.offset + piece.payload.size() <= piece.total) {
    text_ += piece.payload;
  } else {
    text_.clear();
    return std::nullopt;
  }
  if (text_.size() < piece.total) {
    return std::nullopt;
  }
  return std::exchange(text_, {});
}

void FrameReader::read(std::string_view bytes, std::vector<Frame>& frames) {
  frames.reserve(usual_frames);
  while (!damaged_ && !bytes.empty()) {
    if (raw_) {
      read_raw(bytes, frames);
      continue;
    }
    const std::size_t newline = bytes.find('\n');
    if (newline == std::string_view::npos) {
      keep_partial(bytes);
      return;
    }
    if (partial_.empty()) {
      read_line(bytes.substr(0, newline), frames);
    } else {
      partial_ += bytes.substr(0, newline);
      read_line(std::exchange(partial_, {}), frames);
    }
    bytes.remove_prefix(newline + 1);
  }
}

void FrameReader::finish(std::vector<Frame>& frames) {
  if (!damaged_ && !partial_.empty()) {
    read_line(std::exchange(partial_, {}), frames);
  }
}

bool FrameReader::in_frame() const {
  return raw_ || partial_.find(marker) != std::string::npos;
}

// Only `output` may be raw, and never empty. `text` is what follows the marker.
bool FrameReader::begin_raw(std::string_view text) {
  const std::string_view claimed = take_word(text);
  const std::string_view body = text;
  auto frame = take_header(text);
  if (!frame || (frame->verb != Verb::output && frame->verb != Verb::input) ||
      !text.starts_with('*')) {
    return false;
  }
  text.remove_prefix(1);
  std::uint64_t length = 0;
  if (!take_number(text, length) || !text.empty() || length == 0 ||
      length > limits::raw_frame_bytes) {
    return false;
  }
  raw_ = RawFrame{std::move(*frame), length, std::string(claimed), crc_of(body)};
  raw_->frame.payload.reserve(length);
  return true;
}

void FrameReader::read_raw(std::string_view& bytes, std::vector<Frame>& frames) {
  std::string& payload = raw_->frame.payload;
  const std::string_view part = bytes.substr(0, raw_->length - payload.size());
  payload += part;
  bytes.remove_prefix(part.size());
  if (payload.size() < raw_->length) {
    return;
  }
  damaged_ = raw_->claimed_checksum != checksum(payload, raw_->header_checksum);
  if (!damaged_) {
    frames.push_back(std::move(raw_->frame));
  }
  raw_.reset();
}

void FrameReader::keep_partial(std::string_view bytes) {
  partial_ += bytes;
  if (partial_.size() <= 2 * limits::frame_line_bytes) {
    return;
  }
  // Noise of any length may come before a frame, and its end may begin the marker.
  const std::size_t noise_bytes = std::min(partial_.find(marker), partial_.size() - marker.size());
  add_noise(std::string_view(partial_).substr(0, noise_bytes));
  partial_.erase(0, noise_bytes);
  damaged_ = partial_.size() > 2 * limits::frame_line_bytes;
}

void FrameReader::read_line(std::string_view line, std::vector<Frame>& frames) {
  const std::size_t start = line.find(marker);
  if (start != 0) {
    add_noise(line.substr(0, start));
    add_noise("\n");
  }
  if (start == std::string_view::npos) {
    return;
  }
  if (auto frame = parse_frame(line.substr(start + marker.size()))) {
    frames.push_back(std::move(*frame));
  } else {
    damaged_ = !begin_raw(line.substr(start + marker.size()));
  }
}

void FrameReader::add_noise(std::string_view text) {
  noise_ += text.substr(0, limits::transport_words_bytes - noise_.size());
}

} // namespace holdfast
