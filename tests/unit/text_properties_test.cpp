#include "tests/support/properties.hpp"
#include "tests/unit/text_samples.hpp"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

using namespace samples;

const std::vector<std::string> disguises{"\u200B", "\u200D",  "\uFEFF",     "\u00AD", "\U000E0041",
                                         {'\0'},   "\033[0m", "\033]0;t\a", "\u009Bm"};
const Secrets exact({"open sesame", "sesame\nseed and more", "ababab", "pässwörd"});

std::vector<std::string> fragments() {
  std::vector<std::string> all{"\n", "\r",   " ",    "\033", "\033[", "\033]",    "\033P", "\\",
                               "\a", "\xff", "\xe2", "語",   "ab",    "\xf0\x9f", "\"",    "=",
                               ":",  "@",    "(",    "-",    ".",     "\xc2\x9c", "key",   "1"};
  all.insert(all.end(), disguises.begin(), disguises.end());
  all.insert(all.end(), exact.values().begin(), exact.values().end());
  for (const std::string& token : tokens())
    all.insert(all.end(), {token, token.substr(0, 12), token.substr(0, token.size() / 2)});
  for (const auto& [before, secret, after] : placed_secrets())
    all.insert(all.end(), {before, before + secret, before + secret + after});
  all.insert(all.end(), {noise(17'000), private_key("\n", 300), private_key("\n> log: ", 3)});
  return all;
}

std::string awkward_output() {
  static const auto fragment = rc::gen::elementOf(fragments());
  std::string raw;
  for (const std::string& part :
       *rc::gen::scale(0.2, rc::gen::container<std::vector<std::string>>(fragment)))
    raw += part;
  return raw;
}

/// Feeds `raw` in pieces of random length, and returns what was streamed.
std::string feed_in_pieces(CapturedText& text, std::string_view raw) {
  std::minstd_rand random(below(1000));
  const std::size_t longest = 1 + raw.size() / 200 + below(20);
  std::string streamed;
  while (!raw.empty()) {
    const std::string_view piece = raw.substr(0, 1 + random() % longest);
    streamed += text.append(piece);
    raw.remove_prefix(piece.size());
  }
  return streamed;
}

TEST(TextProperty, AnySplitOfTheSameBytesGivesTheSameTextAndCounts) {
  expect_always([] {
    const std::string head = awkward_output();
    const std::size_t gap = below(2) * 1000;
    const std::string tail = awkward_output();
    const Secrets secrets = below(8) == 0 ? Secrets::unmasked() : exact;
    CapturedText whole(secrets);
    whole.append(head);
    whole.skip(gap);
    whole.append(tail);
    whole.finish();

    CapturedText split(secrets);
    std::string streamed = feed_in_pieces(split, head);
    streamed += split.skip(gap);
    streamed += feed_in_pieces(split, tail);
    streamed += split.finish();
    RC_ASSERT(streamed == std::string(whole.text()));
    RC_ASSERT(split.masked() == whole.masked());

    const std::size_t limit = below(300);
    const Excerpt excerpt = split.excerpt(limit);
    RC_ASSERT(excerpt.text == whole.excerpt(limit).text);
    RC_ASSERT(excerpt.captured == whole.excerpt(limit).captured);
    RC_ASSERT(excerpt.total == head.size() + gap + tail.size());
    RC_ASSERT(excerpt.omitted >= gap && excerpt.omitted <= excerpt.total);
    RC_ASSERT(excerpt.captured + excerpt.omitted == excerpt.total);
  });
}

TEST(TextProperty, AnySplitOfRedrawsGivesTheSameLastStateWhoseCountsAddUp) {
  const std::vector<std::string> strokes{
      "\n",     "\r",     "\b",     "\r\n", "\033[A", "\033[2B", "\033[3D",     "\033[K",
      "\033[J", "\033[G", "\033[m", "語",   "  ",     "50%",     "open sesame", "\xff"};
  expect_always([&] {
    std::string head;
    std::string tail;
    for (const std::string& stroke :
         *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(strokes)))
      (below(2) == 0 ? head : tail) += stroke;
    const std::size_t gap = below(2) * 1000;
    CapturedText whole(exact);
    whole.append(head);
    whole.skip(gap);
    whole.append(tail);
    whole.finish();
    CapturedText split(exact);
    feed_in_pieces(split, head);
    split.skip(gap);
    feed_in_pieces(split, tail);
    split.finish();

    const std::size_t limit = below(100);
    const Excerpt state = split.last_state(limit);
    RC_ASSERT(state.text == whole.last_state(limit).text);
    RC_ASSERT(clean(state.text, exact) == state.text);
    RC_ASSERT(state.total == head.size() + gap + tail.size());
    RC_ASSERT(state.omitted >= gap && state.omitted <= state.total);
    RC_ASSERT(state.captured + state.omitted == state.total);
  });
}

TEST(TextProperty, NoEscapeOrInvisibleCharacterInsideASecretExposesIt) {
  std::vector<Placed> cases = placed_secrets();
  cases.push_back({"", exact.values().front(), ""});
  for (const std::string& token : tokens())
    cases.push_back({"see ", token, " there"});
  expect_always([&] {
    const Placed& placed = cases[below(cases.size())];
    std::string disguised;
    for (const char c : placed.secret) {
      if (!disguised.empty() && below(4) == 0)
        disguised += *rc::gen::elementOf(disguises);
      disguised += c;
    }
    CapturedText text(exact);
    feed_in_pieces(text, placed.before + disguised + placed.after);
    text.finish();
    RC_ASSERT(std::string(text.text()) == placed.before + "[REDACTED]" + placed.after);
  });
}

TEST(TextProperty, CleaningAnyBytesLeavesNothingToRepairOrStrip) {
  expect_always([](const std::vector<std::uint8_t>& bytes) {
    const std::string once = clean(std::string(bytes.begin(), bytes.end()));
    RC_ASSERT(once.find('\033') == std::string::npos);
    RC_ASSERT(clean(once) == once);
  });
}

} // namespace
} // namespace holdfast
