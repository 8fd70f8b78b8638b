#include "actors/kernel/answer_reader.hpp"
#include "tests/unit/machines/kernel/far_frames.hpp"

namespace holdfast::fakes {
namespace {

TEST(AnswerReader, ParsesEachKindOfDocument) {
  AnswerReader reader;
  EXPECT_EQ(std::get<Hello>(reader.read(hello())).address, first_kernel);
  EXPECT_EQ(std::get<Remains>(reader.read(remains("token"))).token, "token");
  EXPECT_EQ(std::get<Gone>(reader.read(gone())).death.cause, Cause::oom);
  EXPECT_EQ(std::get<CommandFailed>(reader.read(failed)).reason, "no such directory");
  const Frame cannot = whole(Verb::cannot, R"({"reason":"no fork"})");
  EXPECT_EQ(std::get<Cannot>(reader.read(cannot)).refusal.reason, "no fork");
}

TEST(AnswerReader, JoinsPiecesAndLetsOtherFramesThroughBetweenThem) {
  AnswerReader reader;
  const std::string text = hello().payload;
  const std::vector<Frame> pieces = split_document({Verb::hello}, text, text.size() - 1);
  EXPECT_TRUE(std::holds_alternative<NoAnswer>(reader.read(pieces.at(0))));
  EXPECT_EQ(std::get<Frame>(reader.read(out(1))), out(1));
  EXPECT_TRUE(std::holds_alternative<Hello>(reader.read(pieces.at(1))));
}

TEST(AnswerReader, SaysWhenADocumentIsMalformed) {
  for (const Verb verb : {Verb::hello, Verb::secrets, Verb::gone, Verb::cannot, Verb::failed}) {
    EXPECT_TRUE(std::holds_alternative<Malformed>(AnswerReader().read(whole(verb, "{"))))
        << name_of(verb);
  }
}

} // namespace
} // namespace holdfast::fakes
