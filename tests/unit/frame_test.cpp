#include "protocol/base/limits.hpp"
#include "protocol/wire/documents.hpp"
#include "protocol/wire/frame.hpp"
#include "tests/support/properties.hpp"

namespace holdfast {
namespace {

std::vector<Frame> some_frames() {
  std::vector<Frame> frames(1 + below(6));
  for (Frame& frame : frames)
    frame = {static_cast<Verb>(below(static_cast<std::size_t>(Verb::finished) + 1)),
             {below(2'000'000)},
             below(100),
             below(std::size_t{1} << 40U),
             below(1000),
             *rc::gen::arbitrary<std::string>()};
  return frames;
}

std::string lines_of(const std::vector<Frame>& frames, std::string_view noise = {}) {
  std::string bytes;
  for (const Frame& frame : frames)
    append_frame(bytes += noise, frame);
  return bytes;
}

std::vector<Frame> read_whole(std::string_view bytes) {
  FrameReader reader;
  std::vector<Frame> frames;
  reader.read(bytes, frames);
  reader.finish(frames);
  return frames;
}

TEST(Frames, AnySplitOfTheBytesGivesTheSameFramesWhateverTheNoise) {
  expect_always([] {
    const auto sent = some_frames();
    const std::string noise =
        *rc::gen::element<std::string>("", "hi", "warning\r\n", "~hf", "\n\n");
    const std::string bytes = lines_of(sent, noise);
    FrameReader reader;
    std::vector<Frame> got;
    for (std::size_t at = 0; at < bytes.size();) {
      const std::size_t length = 1 + below(40);
      reader.read(std::string_view(bytes).substr(at, length), got);
      at += length;
    }
    RC_ASSERT(got == sent);
    RC_ASSERT(!reader.damaged());
  });
}

TEST(Frames, ACutOrAChangedByteNeverYieldsAFrameThatWasNotSent) {
  expect_always([] {
    const auto sent = some_frames();
    std::string bytes = lines_of(sent);
    if (below(2) == 0)
      bytes.erase(below(bytes.size()), 1 + below(60));
    else
      bytes[below(bytes.size())] = *rc::gen::arbitrary<char>();
    for (const Frame& frame : read_whole(bytes))
      RC_ASSERT(std::count(sent.begin(), sent.end(), frame) > 0);
  });
}

TEST(Frames, ADocumentSurvivesAnyPieceSize) {
  expect_always([] {
    const auto document = *rc::gen::arbitrary<std::string>();
    DocumentAssembler assembler;
    std::vector<std::string> got;
    for (Frame& piece : read_whole(lines_of(split_document({Verb::call}, document, 1 + below(9)))))
      if (auto whole = assembler.add(std::move(piece)))
        got.push_back(*whole);
    RC_ASSERT(got == std::vector{document});
  });
}

TEST(Frames, TrimmedWhiteSpaceAndCarriageReturnsAreHarmless) {
  const std::vector<Frame> sent{{Verb::out, {1}, 1, 0, 0, "x"}, {Verb::end}};
  std::string bytes = lines_of(sent);
  bytes.insert(bytes.find('\n'), "\r");
  bytes.erase(bytes.find_last_not_of(" \n") + 1);
  EXPECT_EQ(read_whole(bytes), sent);
}

TEST(Frames, EndlessNoiseIsSkippedAndAnEndlessFrameIsDamage) {
  const std::string flood(limits::mib, 'z');
  FrameReader reader;
  std::vector<Frame> got;
  reader.read(flood + "~h", got);
  reader.read(lines_of({{Verb::end}}).substr(2), got);
  EXPECT_EQ(got.size(), 1);
  EXPECT_EQ(reader.noise().size(), limits::transport_words_bytes);
  reader.read("~hf1 " + flood, got);
  EXPECT_TRUE(reader.damaged());
}

TEST(Documents, MalformedOnesFromTheFarSideAreRefused) {
  for (const std::string& text :
       {std::string(), std::string("[]"), std::string("null"), std::string(100'000, '['),
        std::string(R"({"cause":7,"status":"fine","reason":[],"incarnation":"a","pid":-1})")}) {
    EXPECT_FALSE(parse_hello(text));
    EXPECT_FALSE(parse_gone(text));
    EXPECT_FALSE(parse_finished(text));
    EXPECT_FALSE(parse_refusal(text));
    EXPECT_FALSE(parse_call(text + "\n{}"));
  }
}

TEST(Frames, ARawFrameCarriesAnyBytesHoweverTheyAreSplit) {
  const Frame raw{Verb::output, {}, 7, 100, 0, std::string("\n~hf1 \0\r\xff", 9)};
  const Frame pong{Verb::pong};
  std::string bytes;
  append_raw_frame(bytes, raw, raw.payload);
  const std::size_t raw_end = bytes.size();
  append_frame(bytes, pong);
  for (std::size_t cut = 0; cut < bytes.size(); ++cut) {
    FrameReader reader;
    std::vector<Frame> frames;
    reader.read(bytes.substr(0, cut), frames);
    reader.read(bytes.substr(cut), frames);
    EXPECT_EQ(frames, (std::vector{raw, pong})) << cut;
  }
  bytes[raw_end - 1] = 'x';
  FrameReader reader;
  std::vector<Frame> frames;
  reader.read(bytes, frames);
  EXPECT_TRUE(reader.damaged());
  EXPECT_TRUE(frames.empty());
}

TEST(Documents, ToolArgumentsCannotSmuggleASecondLine) {
  using namespace std::string_view_literals;
  EXPECT_TRUE(is_json_object_line(R"({"a":"\n"})"));
  for (const auto text :
       {"{}\n{}"sv, "{\n}"sv, "{}\0junk"sv, "{},\"id\":1"sv, "[]"sv, "{\"a\":NaN}"sv})
    EXPECT_FALSE(is_json_object_line(text)) << text;
}

} // namespace
} // namespace holdfast
