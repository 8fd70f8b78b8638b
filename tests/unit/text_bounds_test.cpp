#include "tests/unit/text_samples.hpp"

#include <gmock/gmock.h>

namespace holdfast {
namespace {

using namespace samples;
using testing::EndsWith;

CapturedText captured(std::string_view raw) {
  CapturedText text;
  text.append(raw);
  text.finish();
  return text;
}

CapturedText with_gap(std::string_view head, std::string_view tail, const Secrets& secrets = {}) {
  CapturedText text(secrets);
  text.append(head);
  text.skip(1000);
  text.append(tail);
  text.finish();
  return text;
}

TEST(TextExcerpt, AnUnusedTextIsEmpty) {
  CapturedText text;
  EXPECT_EQ(text.finish(), "");
  EXPECT_EQ(text.excerpt(10).total, 0);
  EXPECT_FALSE(text.excerpt(0).truncated);
}

TEST(TextExcerpt, ALongTextKeepsFortyPercentAtTheHeadAndSixtyAtTheTail) {
  const CapturedText text = captured(std::string(200'000, 'a') + "\nEND\n");
  const Excerpt excerpt = text.excerpt(50'000);
  EXPECT_TRUE(excerpt.truncated);
  EXPECT_EQ(excerpt.total, 200'005);
  EXPECT_EQ(excerpt.captured, 50'000);
  EXPECT_EQ(excerpt.omitted, 150'005);
  EXPECT_EQ(excerpt.text, std::string(20'000, 'a') + "\n[... 150005 bytes omitted ...]\n" +
                              std::string(29'995, 'a') + "\nEND\n");
  EXPECT_EQ(text.text().size(), 200'005);
}

TEST(TextExcerpt, CountsAreOfRawBytes) {
  const CapturedText text = captured(repeated("\033[1mab\033[0m\xff", 100));
  EXPECT_EQ(text.excerpt(500).captured, 1100);
  EXPECT_FALSE(text.excerpt(500).truncated);
  EXPECT_EQ(text.excerpt(50).captured, 110);
  EXPECT_EQ(text.excerpt(50).omitted, 990);
}

TEST(TextExcerpt, ASecretThatEndsInARepairedByteIsCountedToItsRawEnd) {
  for (const std::string broken : {"\xFF", "\xE8\xAA", "\xF0\x9F\x99"}) {
    const std::string raw = "password=a1B2c3" + broken;
    const CapturedText text = captured(raw);
    ASSERT_EQ(text.text(), "password=[REDACTED]");
    EXPECT_EQ(text.excerpt(1).omitted, raw.size());
    EXPECT_EQ(text.excerpt(1).captured, 0);
  }
}

TEST(TextExcerpt, ACutNeverSplitsACharacter) {
  EXPECT_EQ(captured(repeated("語", 10)).excerpt(11).text, "語\n[... 21 bytes omitted ...]\n語語");
  EXPECT_EQ(captured("語").excerpt(0).text, "\n[... 3 bytes omitted ...]\n");
}

TEST(TextExcerpt, ARunningTextShowsNothingThatIsHeldBack) {
  CapturedText text;
  text.append("so far ghp_abcdef");
  EXPECT_EQ(text.excerpt(100).text, "so far ");
  EXPECT_EQ(text.excerpt(100).total, 17);
}

TEST(TextBound, FiveMillionBytesAreKeptWhole) {
  EXPECT_FALSE(captured(std::string(5'000'000, 'a')).excerpt(5'000'000).truncated);
}

TEST(TextBound, AFarSideThatSendsTooMuchLosesItsMiddle) {
  for (const char filler : {'a', '\xff'}) {
    CapturedText text;
    std::size_t streamed = 0;
    for (int i = 0; i < 120; ++i)
      streamed += text.append(std::string(100'000, filler)).size();
    streamed += text.append("END").size();
    streamed += text.finish().size();
    EXPECT_EQ(streamed, text.text().size());
    EXPECT_THAT(streamed, testing::AllOf(testing::Gt(4'999'000), testing::Le(5'000'000)));
    const Excerpt excerpt = text.excerpt(6'000'000);
    EXPECT_TRUE(excerpt.truncated && excerpt.text == text.text());
    EXPECT_TRUE(excerpt.text.ends_with("END"));
    EXPECT_EQ(excerpt.total, 12'000'003);
    EXPECT_EQ(excerpt.captured, std::ranges::count(excerpt.text, filler == 'a' ? 'a' : '\xEF') + 3);
  }
}

TEST(TextBound, AGapIsMarkedAndTakesTheBrokenLineAfterIt) {
  const CapturedText text = with_gap("head\n", "ken\ntail\n");
  EXPECT_EQ(text.text(), "head\n\n[... 1004 bytes omitted ...]\ntail\n");
  EXPECT_EQ(text.excerpt(100).text, text.text());
  EXPECT_EQ(text.excerpt(100).captured, 10);
  EXPECT_EQ(text.raw_bytes(), 1014);
}

TEST(TextBound, TheEndOfOneEndlessLineSurvivesAGap) {
  EXPECT_THAT(with_gap("a", std::string(100'000, 'a') + "END").excerpt(100).text, EndsWith("aEND"));
}

TEST(TextBound, ManyHugeGapsLeaveOneMarkerAndCountsThatAddUp) {
  CapturedText text;
  for (int i = 0; i < 1000; ++i) {
    text.skip(UINT64_MAX);
    text.append("\nline\n");
  }
  text.finish();
  EXPECT_THAT(std::string(text.text()), testing::MatchesRegex("\n[^\n]*omitted[^\n]*\nline\n"));
  EXPECT_EQ(text.excerpt(100).captured, 5);
}

TEST(TextBound, NeitherEdgeOfAGapShowsPartOfASecret) {
  const std::string value = "one\ntwo\nsix\nten";
  const Secrets secrets({value});
  std::vector<Placed> cases = placed_secrets();
  cases.push_back({"", value, ""});
  for (const std::string& token : tokens())
    cases.push_back({"", token, ""});
  const std::string filler = repeated("\n.", 10);
  for (const auto& [before, secret, after] : cases) {
    const std::string raw = before + secret + after;
    for (std::size_t cut = before.size() + 1; cut < before.size() + secret.size(); ++cut) {
      const CapturedText text = with_gap(raw.substr(0, cut), raw.substr(cut) + filler, secrets);
      const std::string_view shown = text.text();
      EXPECT_THAT(shown.substr(0, shown.find("\n[...")),
                  testing::AnyOf(before, before + "[REDACTED]"));
      EXPECT_THAT(filler, EndsWith(std::string(shown.substr(shown.find("...]\n") + 5)))) << raw;
    }
  }
}

} // namespace
} // namespace holdfast
