#include "protocol/base/limits.hpp"
#include "tests/unit/text_samples.hpp"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

Excerpt last_state_of(std::string_view raw, const Secrets& secrets = {},
                      std::size_t limit = limits::kept_text_bytes) {
  CapturedText text(secrets);
  text.append(raw);
  text.finish();
  return text.last_state(limit);
}

TEST(TextRedraws, ALineKeepsItsLastState) {
  EXPECT_EQ(last_state_of("a\n\r 1%\r50%\r100%\nb\n").text, "a\n100%\nb\n");
  EXPECT_EQ(last_state_of("1%\r50%\r").text, "50%");
  EXPECT_EQ(last_state_of("Loading\rDone\n").text, "Done\n");
  EXPECT_EQ(last_state_of("working ⠋\b⠙\b⠹\bdone\n").text, "working done\n");
  EXPECT_EQ(last_state_of("step 1\033[2K\033[1Gstep 2\n").text, "step 2\n");
}

TEST(TextRedraws, TextThatNothingOverwritesIsUnchanged) {
  for (const std::string text : {"a,b\r\nc,d\r\n", "a\r\r\n\r\n", "50%\r", "\n\n  \n", "a\b"}) {
    const Excerpt state = last_state_of(text);
    EXPECT_EQ(state.text, text);
    EXPECT_FALSE(state.redrawn);
  }
  EXPECT_EQ(last_state_of("\033[31m\033[Kmatch\033[m\033[K\n\033[2Jnext").text, "match\nnext");
}

TEST(TextRedraws, BarsOnSeveralLinesEachKeepTheirs) {
  EXPECT_EQ(last_state_of("a 0\nb 0\n\033[2Aa 1\nb 1\n\033[2Fa 2\nb 2\n").text, "a 2\nb 2\n");
  // As tqdm draws an inner bar and clears it.
  EXPECT_EQ(last_state_of("\rout 0\n\rin 0\033[A\n\rin 1\033[A\n\r    \033[A\rout 1\n").text,
            "out 1\n");
}

TEST(TextRedraws, ALinePrintedOverAClearedBarStays) {
  EXPECT_EQ(last_state_of("\r10%\r   \rloss 1\n\r20%\r   \rloss 2\n\r30%").text,
            "loss 1\nloss 2\n30%");
}

TEST(TextRedraws, TheLimitAppliesAfterwardsAndAllBytesCountAsCaptured) {
  const std::string raw = "first\n" + samples::repeated("\r[====>    ]", 50'000) + "\nlast\n";
  const Excerpt state = last_state_of(raw, {}, 100);
  EXPECT_EQ(state.text, "first\n[====>    ]\nlast\n");
  EXPECT_FALSE(state.truncated);
  EXPECT_EQ(state.captured, raw.size());
}

TEST(TextRedraws, ASecretThatARedrawPutsTogetherIsMasked) {
  const Excerpt state = last_state_of("open sX\besame\n", Secrets({"open sesame"}));
  EXPECT_EQ(state.text, "[REDACTED]\n");
  EXPECT_EQ(state.masked_after_redraws, 1);
}

TEST(TextRedraws, StreamedChunksKeepEveryState) {
  CapturedText text;
  std::string streamed(text.append("1%\r2%\r3%\n"));
  streamed += text.finish();
  EXPECT_EQ(streamed, "1%\r2%\r3%\n");
}

} // namespace
} // namespace holdfast
