#include "protocol/render/html_text.hpp"
#include "protocol/render/model_text.hpp"
#include "protocol/render/result_texts.hpp"

#include <gmock/gmock.h>

namespace holdfast {
namespace {

Result printing(std::string output, Status status = Status::success) {
  return {.status = status, .ran = Ran::yes, .cell_id = "c-1", .output = std::move(output)};
}

std::string rendered(const Result& result, std::size_t limit = 20'000) {
  return ModelText(result, {.owner = {"s"}}, {}).within(limit);
}

std::string rendered_display(const Display& display, bool is_value) {
  Result result = printing("");
  result.displays = {display};
  result.value = is_value ? std::optional(display.at("text/plain")) : std::nullopt;
  return rendered(result);
}

TEST(ModelText, ADisplayIsShownOnceInItsMostReadableForm) {
  const std::string unreadable = "<Report object at 0x7f>";
  for (const bool is_value : {false, true}) {
    const auto shown = [&](const std::string& plain, const char* type, const char* form) {
      return rendered_display({{"text/plain", plain}, {type, form}}, is_value);
    };
    EXPECT_EQ(shown("a  b", "text/html", "<table>"), "a  b");
    EXPECT_EQ(shown(unreadable, "text/markdown", "# Title"), "# Title");
    EXPECT_EQ(shown(unreadable, "text/html", "<h1>Title</h1>"), "Title");
    EXPECT_EQ(shown(unreadable, "image/png", "AAAA"), "[Image]");
    EXPECT_THAT(shown("Figure({...})", "application/vnd.plotly.v1+json", "{}"),
                testing::MatchesRegex(R"(\[An interactive chart[^{]*\])"));
  }
}

TEST(ModelText, AMachineThatIsNotReadyAsksForTheCodeAgain) {
  Result result{.status = Status::error, .ran = Ran::no};
  result.error_code = ErrorCode::pending;
  result.error = "slurm:// is not ready yet: Priority";
  EXPECT_THAT(rendered(result),
              testing::HasSubstr("Priority. The code did not run. Send it again"));
}

TEST(ModelText, ALossComesFirstAndIsNeverCut) {
  Result result = printing(std::string(50'000, 'x'));
  result.value = std::string(50'000, 'v');
  result.background_output = "from a thread\n";
  result.kernel = {.state_lost = true, .cause = Cause::idle, .note = "It was idle."};
  const std::string text = rendered(result, 2000);
  EXPECT_LE(text.size(), 2000);
  EXPECT_THAT(text, testing::StartsWith("[STATE LOST. It was idle.]\n"));
  EXPECT_THAT(text, testing::ContainsRegex("from a thread\n.*x{300}\nv{300}"));
}

TEST(ModelText, CuttingACutTextAgainGivesOneMarkerThatCountsBoth) {
  const std::string half(1000, 'a');
  const std::string cut = cut_middle(half + "\n[... 5000 bytes omitted ...]\n" + half, 546);
  EXPECT_EQ(cut, half.substr(800) + "\n[... 6500 bytes omitted ...]\n" + half.substr(700));
}

TEST(ModelText, TheTextOfAWaitHasOnlyWhatIsNew) {
  ResultTexts texts{Settings{}};
  const auto next = [&](const char* output, Status status, bool redrawn = false) {
    Result result = printing(output, status);
    result.output_parts.stdout_redrawn = redrawn;
    const std::string text = texts.text_of(result, {{"s"}});
    return status == Status::running ? text.substr(text.find('\n') + 1) : text;
  };
  EXPECT_EQ(next("one\n..", Status::running), "one\n..");
  EXPECT_EQ(next("one\n..", Status::running), "[No new output.]");
  EXPECT_EQ(next("one\n...\nstep 1", Status::running), ".\nstep 1");
  EXPECT_EQ(next("one\n...\nstep 12", Status::running, true), "step 12");
  EXPECT_EQ(next("one\n...\nstep 12\nend\n", Status::success, true), "end\n");
}

TEST(HtmlText, ATableBecomesRowsAndWhatNobodySeesIsDropped) {
  EXPECT_EQ(text_in_html("<STYLE>a{}</STYLE><!-- <p>no --><table><tr><th>a<th><p>b</p></tr>\n"
                         "<tr><td>1 &amp; 2</td><td title='>'>&#233;</td></tr></table>"
                         "<script>1 < 2</script><a href=\"/x\">link</a>"),
            "a | b\n1 & 2 | é\nlink (/x)");
}

TEST(HtmlText, BrokenMarkupGivesWhatCanBeRead) {
  EXPECT_EQ(text_in_html("1 < 2 &x; &#27; <b title=\"never closed"), "1 < 2 &x; &#27;");
  EXPECT_EQ(text_in_html("a<script>never closed"), "a");
  EXPECT_EQ(text_in_html("a<"), "a<");
}

} // namespace
} // namespace holdfast
