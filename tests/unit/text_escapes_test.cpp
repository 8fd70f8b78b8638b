#include "tests/unit/text_samples.hpp"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

using samples::clean;
using samples::repeated;

TEST(TextRepair, EachBrokenSequenceBecomesOneReplacementAsInPython) {
  EXPECT_EQ(clean("a\xff\xfe!"), "a\uFFFD\uFFFD!");
  EXPECT_EQ(clean("\xe2\x82!"), "\uFFFD!");
  EXPECT_EQ(clean("cut \xf0\x9f\x98"), "cut \uFFFD");
  EXPECT_EQ(clean("\xc0\xaf"), repeated("\uFFFD", 2));
  EXPECT_EQ(clean("\xed\xa4\x92"), repeated("\uFFFD", 3));
  EXPECT_EQ(clean("\xf4\x90\x80\x80"), repeated("\uFFFD", 4));
}

TEST(TextRepair, OrdinaryTextKeepsItsJoinersAndControls) {
  const std::string text = "é 日本語 👩\u200D💻 ❤\uFE0F می\u200Cخواهم\t50%\r100%\b\a\r\n\u200D";
  EXPECT_EQ(clean(text), text);
  const std::string zeros(1000, '\0');
  EXPECT_EQ(clean(zeros), zeros);
}

TEST(TextEscapes, EveryKindOfSequenceIsStripped) {
  for (const std::string sequence :
       {"\033[0m", "\033[38;2;1;2;3m", "\033[?25l", "\033[2 q", "\033(B", "\0337", "\033c",
        "\033]0;títle\a", "\033]8;;https://example.org\033\\", "\033Pq#0;2\033\\",
        "\033_Gi=1\033\\", "\u009B1m", "\2331m", "\u009D0;title\u009C", "\u0085", "\033\033[m",
        "\033[3\033[m"})
    EXPECT_EQ(clean("<" + sequence + ">"), "<>") << testing::PrintToString(sequence);
}

TEST(TextEscapes, AnUnterminatedSequenceSwallowsNoOutput) {
  EXPECT_EQ(clean("\033]0;title\nnext\n"), "0;title\nnext\n");
  EXPECT_EQ(clean("\033Presult: 42"), "result: 42");
  EXPECT_EQ(clean("\033]one\033[31mtwo"), "onetwo");
  EXPECT_EQ(clean("a\033[31\nb\033"), "a\nb");
  EXPECT_EQ(clean("\033hello"), "hello");
}

TEST(TextEscapes, AnEndlessSequenceIsShownWithoutWaitingForItsEnd) {
  const std::string digits(10'000, '1');
  for (const std::string opening : {"\033]", "\033["})
    EXPECT_EQ(CapturedText().append(opening + digits).size(), digits.size());
}

} // namespace
} // namespace holdfast
