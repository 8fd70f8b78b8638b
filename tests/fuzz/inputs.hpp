#pragma once

#include "protocol/wire/frame.hpp"

/// Ways to read a fuzzer's bytes, and checks that several targets share.
namespace holdfast::fuzz {

/// Removes the first byte and returns it; 0 if there is none.
std::size_t take_byte(std::string_view& input);
/// Removes the text up to `separator`, and the separator.
std::string_view take_until(std::string_view& input, char separator);

/// In an input, stands for the last `width` bytes repeated `times` squared times.
std::string repetition(unsigned char width, unsigned char times);
/// Carries out the repetitions, so that a short input reaches bounds on size. Those that would
/// pass `most` bytes are left out.
std::string expanded(std::string_view input, std::size_t most);

/// `bytes` in pieces, whose lengths `seed` decides.
std::vector<std::string_view> pieces_of(std::string_view bytes, std::size_t seed);

struct Reading {
  std::vector<Frame> frames;
  std::string noise;
  bool damaged = false;
};

/// Reads a command's output whole and in pieces, and requires the same of both.
Reading read_frames(std::string_view bytes, std::size_t seed);

/// Requires valid UTF-8 in which no escape sequence can begin.
void require_clean(std::string_view text);

} // namespace holdfast::fuzz
