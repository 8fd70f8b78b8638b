#include "protocol/model/json_text.hpp"
#include "protocol/model/json_view.hpp"

#include <gtest/gtest.h>

#include <functional>

namespace holdfast {
namespace {

// Texts are scanned a word at a time, so each length and place takes its own path.
void for_each_placing(std::string_view odd, const std::function<void(const std::string&)>& check) {
  for (std::size_t length = 0; length < 26; ++length)
    for (std::size_t at = 0; at <= length; ++at)
      check(std::string(length, 'a').insert(at, odd));
}

TEST(JsonText, AKeyAndItsTextComeBackWhereverAnEscapeStands) {
  for (const std::string_view odd : {"", "\"", "\\", "\n", "\x1f", " ", "é"})
    for_each_placing(odd, [](const std::string& text) {
      const std::string json = JsonObject{}.text(text, text).finish();
      const auto members = JsonView::parse(json).members();
      ASSERT_EQ(members.size(), 1U) << json;
      EXPECT_EQ(members[0].first, text);
      EXPECT_EQ(members[0].second.string(), text);
    });
}

TEST(JsonText, InvalidUtf8IsFoundWhereverItStands) {
  for_each_placing("€", [](const std::string& text) { EXPECT_TRUE(is_utf8(text)) << text; });
  for (const std::string_view odd : {"\x80", "\xe2\x82", "\xed\xa0\x80", "\xff"})
    for_each_placing(odd, [](const std::string& text) { EXPECT_FALSE(is_utf8(text)) << text; });
}

} // namespace
} // namespace holdfast
