// The output pipeline. An input is a byte that decides the split, one for the inline limit, and
// what a cell printed, with marks for a planted token and for a gap.

#include "protocol/base/limits.hpp"
#include "protocol/text/terminal_filter.hpp"
#include "tests/fuzz/inputs.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/unit/text_samples.hpp"

namespace holdfast::fuzz {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr char token_mark = '\xFD';
constexpr char gap_mark = '\xFC';
constexpr std::size_t gap_bytes = 1000;
constexpr std::size_t longest_marker = 64;

const std::string token = samples::github_token();
const std::string_view token_prefix = std::string_view(token).substr(0, 4);
const std::string_view token_body = std::string_view(token).substr(4);
const Secrets passed({"open sesame", "ababab", "pässwörd", "line one\nline \"two\""});

std::string with_tokens(std::string text) {
  for (std::size_t at = 0; (at = text.find(token_mark, at)) != npos && at < limits::mib / 16;)
    text.replace(at, 1, token);
  return text;
}

/// An escape sequence may swallow the prefix, and then no rule can know the rest.
bool shows_a_bare_token_body(std::string_view raw) {
  VisibleText visible;
  TerminalFilter filter;
  filter.feed(raw, 0, visible);
  filter.finish(visible);
  const std::string_view text = visible.text.view();
  for (auto at = text.find(token_body); at != npos; at = text.find(token_body, at + 1))
    if (!text.substr(0, at).ends_with(token_prefix))
      return true;
  return false;
}

void check_excerpt(const Excerpt& excerpt, std::size_t limit, std::uint64_t total) {
  require_clean(excerpt.text);
  require(excerpt.text.size() <= limit + (excerpt.truncated ? longest_marker : 0),
          "an excerpt keeps its limit");
  require(excerpt.total == total && excerpt.omitted <= total &&
              excerpt.captured == total - excerpt.omitted,
          "the counts add up");
}

} // namespace

void check(std::string_view input) {
  const std::size_t seed = take_byte(input);
  const std::size_t limit = take_byte(input);
  const std::string printed = with_tokens(expanded(input, 2 * limits::held_back_bytes));

  CapturedText whole(passed);
  CapturedText split(passed);
  std::string streamed;
  std::uint64_t total = 0;
  bool bare_body = false;
  for (std::string_view rest = printed; !rest.empty();) {
    const std::string_view stretch = take_until(rest, gap_mark);
    const std::size_t gap = rest.empty() ? 0 : gap_bytes;
    whole.append(stretch);
    whole.skip(gap);
    for (const std::string_view piece : pieces_of(stretch, seed)) {
      const std::string_view chunk = split.append(piece);
      require_clean(chunk);
      streamed += chunk;
    }
    streamed += split.skip(gap);
    total += stretch.size() + gap;
    bare_body = bare_body || shows_a_bare_token_body(stretch);
  }
  check_excerpt(split.excerpt(limit), limit, total);
  whole.finish();
  streamed += split.finish();

  require_clean(streamed);
  require(streamed == whole.text() && streamed == split.text(), "any split gives the same text");
  require(split.masked() == whole.masked(), "any split gives the same count");
  require(bare_body || streamed.find(token_body) == npos, "no token is left");
  for (const std::string& secret : passed.values())
    require(streamed.find(secret) == npos, "no passed value is left");

  const Excerpt excerpt = split.excerpt(limit);
  const Excerpt of_whole = whole.excerpt(limit);
  check_excerpt(excerpt, limit, total);
  require(excerpt.truncated || excerpt.text == streamed, "a cut is declared");
  require(excerpt.text == of_whole.text && excerpt.captured == of_whole.captured,
          "any split gives the same excerpt");

  const Excerpt last_state = split.last_state(limit);
  check_excerpt(last_state, limit, total);
  require(last_state.text == whole.last_state(limit).text, "any split gives the same last state");
}

std::vector<std::string> seeds() {
  std::vector<std::string> texts = samples::tokens();
  texts.back() = samples::private_key("\n", 2);
  for (const auto& [before, secret, after] : samples::placed_secrets())
    texts.push_back(before + secret + after);
  texts.insert(texts.end(), passed.values().begin(), passed.values().end());
  texts.insert(texts.end(),
               {"\033[1;31mred\033[0m \033]8;;link\033\\ \033(B \033Pq\a \u009B0m \x9Bm\r\n",
                "語\xE8\xAA \xF0\x9F\x99\x82 \xED\xA0\x80 \xFF open\u200B ses\033[mame",
                "\u200D" + repetition(3, 6) + '\0' + repetition(1, 6),
                "\033]a" + repetition(1, 65) + "\033[1" + repetition(1, 12),
                "token=a1B2" + repetition(4, 65) + " after", samples::private_key("\n> log: ", 2),
                samples::private_key("\n", 1).substr(0, 97) + repetition(65, 16) + "-----END",
                std::string(2, token_mark), "a\n 1%\r50%\b\b\033[A\033[2Kb\033[E\033[3D\033[Jc\r\n",
                std::string("see ") + token_mark + " and open se" + gap_mark + "same\nthe tail"});
  for (std::string& text : texts)
    text.insert(0, "\x02\x28");
  return texts;
}

} // namespace holdfast::fuzz
