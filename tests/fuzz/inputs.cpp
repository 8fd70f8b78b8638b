#include "tests/fuzz/inputs.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/base/limits.hpp"
#include "tests/fuzz/target.hpp"

#include <algorithm>
#include <random>

namespace holdfast::fuzz {
namespace {

/// Never a part of UTF-8.
constexpr char repeat_mark = '\xFE';

Reading read_pieces(const std::vector<std::string_view>& pieces) {
  FrameReader reader;
  std::vector<Frame> frames;
  for (const std::string_view piece : pieces)
    reader.read(piece, frames);
  reader.finish(frames);
  return {std::move(frames), reader.noise(), reader.damaged()};
}

} // namespace

std::size_t take_byte(std::string_view& input) {
  if (input.empty())
    return 0;
  const auto byte = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return byte;
}

std::string_view take_until(std::string_view& input, char separator) {
  const std::string_view part = input.substr(0, input.find(separator));
  input.remove_prefix(std::min(input.size(), part.size() + 1));
  return part;
}

std::string repetition(unsigned char width, unsigned char times) {
  return {repeat_mark, static_cast<char>(width), static_cast<char>(times)};
}

std::string expanded(std::string_view input, std::size_t most) {
  std::string text;
  while (!input.empty()) {
    text += take_until(input, repeat_mark);
    const std::size_t width = std::min(text.size(), take_byte(input));
    const std::size_t times = take_byte(input);
    const std::size_t start = text.size() - width;
    const std::size_t end = text.size() + width * times * times;
    while (end <= most && text.size() < end)
      text += text.substr(start, end - text.size());
  }
  return text;
}

std::vector<std::string_view> pieces_of(std::string_view bytes, std::size_t seed) {
  std::minstd_rand random(seed);
  const std::size_t longest = 1 + seed % 32 + bytes.size() / 64;
  std::vector<std::string_view> pieces;
  for (; !bytes.empty(); bytes.remove_prefix(pieces.back().size()))
    pieces.push_back(bytes.substr(0, 1 + random() % longest));
  return pieces;
}

Reading read_frames(std::string_view bytes, std::size_t seed) {
  Reading whole = read_pieces({bytes});
  const Reading split = read_pieces(pieces_of(bytes, seed));
  require(split.frames == whole.frames, "any split gives the same frames");
  require(split.damaged == whole.damaged, "any split finds the same damage");
  // After damage, nobody asks for the noise.
  require(whole.damaged || split.noise == whole.noise, "any split gives the same noise");
  require(whole.noise.size() <= limits::transport_words_bytes, "the noise kept is bounded");
  return whole;
}

void require_clean(std::string_view text) {
  require(is_utf8(text), "a text is UTF-8");
  require(text.find('\033') == std::string_view::npos, "a text holds no escape");
  for (auto at = text.find('\xC2'); at != std::string_view::npos; at = text.find('\xC2', at + 1))
    require(static_cast<unsigned char>(text[at + 1]) >= 0xA0, "a text holds no C1 control");
}

} // namespace holdfast::fuzz
