#include "protocol/wire/frame.hpp"

#include "protocol/model/limits.hpp"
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
constexpr std::size_t longest_header = 40 + 4 * number_digits;
// What a short cell says.
constexpr std::size_t usual_frames = 4;
// Leaves room to add to a number that the far side sent.
constexpr std::uint64_t largest_number = std::uint64_t{1} << 62U;

// In the order of the enum.
constexpr std::array<std::string_view, 23> verb_names{
    "open",   "cell",   "reply",      "interrupt", "orphan",   "ping",    "hello",   "gone",
    "cannot", "failed", "refused",    "pong",      "disposed", "end",     "started", "stdout",
    "stderr", "value",  "background", "call",      "skip",     "display", "finished"};

std::string checksum(std::string_view body) {
  return to_hex(libdeflate_crc32(0, body.data(), body.size()), checksum_digits);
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
  Frame frame;
  const auto* name = std::find(verb_names.begin(), verb_names.end(), take_word(text));
  if (name == verb_names.end() || !take_number(text, frame.cell.value) ||
      !take_number(text, frame.index) || !take_number(text, frame.offset) ||
      !take_number(text, frame.total)) {
    return std::nullopt;
  }
  auto payload = decode_base64(text);
  if (!payload) {
    return std::nullopt;
  }
  frame.verb = static_cast<Verb>(name - verb_names.begin());
  frame.payload = std::move(*payload);
  return frame;
}

} // namespace

std::string_view name_of(Verb verb) {
  return verb_names.at(static_cast<std::size_t>(verb));
}

void append_frame(std::string& out, const Frame& frame) {
  std::array<char, longest_header> header;
  char* end = std::ranges::copy(marker, header.data()).out;
  end = std::fill_n(end, checksum_digits + 1, ' ');
  end = std::ranges::copy(name_of(frame.verb), end).out;
  for (const std::uint64_t number : {frame.cell.value, frame.index, frame.offset, frame.total}) {
    *end++ = ' ';
    end = std::to_chars(end, end + number_digits, number).ptr;
  }
  *end++ = ' ';
  const std::size_t checksum_at = out.size() + marker.size();
  out.reserve(out.size() + longest_header + frame.payload.size() * 4 / 3);
  out.append(header.data(), static_cast<std::size_t>(end - header.data()));
  append_base64(out, frame.payload);
  checksum(std::string_view(out).substr(checksum_at + checksum_digits + 1))
      .copy(&out[checksum_at], checksum_digits);
  out += '\n';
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
    damaged_ = true;
  }
}

void FrameReader::add_noise(std::string_view text) {
  noise_ += text.substr(0, limits::transport_words_bytes - noise_.size());
}

} // namespace holdfast
