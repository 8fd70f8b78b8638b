#include "protocol/base/json_fields.hpp"
#include "protocol/base/json_text.hpp"
#include "protocol/base/json_view.hpp"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

TEST(JsonText, ToolDataComesBackAsItWasWritten) {
  for (const std::string data : {R"({"z":1, "a":2,"z":3})", "123456789012345678901234567890",
                                 "0.10000000000000000000001", "1e999", R"("\udc80\u00e9")"}) {
    const std::string json = join_objects(with_member("{}", "a\"b", data), R"({"last":1})");
    const auto members = JsonView::parse(json).members();
    ASSERT_EQ(members.size(), 2U) << json;
    EXPECT_EQ(members[0].first, "a\"b");
    EXPECT_EQ(members[0].second.raw(), data);
  }
}

TEST(JsonText, OnlyALoneSurrogateIsReplaced) {
  const JsonView text = JsonView::parse(R"("\ud83d\ud83d\ude42\\ud800\ude42")");
  EXPECT_EQ(text.string(), "\uFFFD\U0001F642\\ud800\uFFFD");
  EXPECT_EQ(text.exact_string(), std::nullopt);
  EXPECT_EQ(JsonView::parse(R"("\ufffd")").exact_string(), "\uFFFD");
}

TEST(JsonText, InvalidUtf8IsFound) {
  EXPECT_TRUE(is_utf8("a€"));
  for (const std::string odd : {"\x80", "\xe2\x82", "\xed\xa0\x80", "\xff"})
    EXPECT_FALSE(is_utf8("a" + odd));
}

TEST(JsonFields, ADocumentThatWouldMakeAHugeTreeIsRefused) {
  const std::string nested = std::string(100'000, '[') + std::string(100'000, ']');
  EXPECT_THROW(JsonFields(with_member("{}", "a", nested)), JsonError);
  const std::string text(1'000'000, '[');
  EXPECT_EQ(JsonFields(with_member("{}", "a", json_string(text))).text("a"), text);
}

TEST(JsonFields, ATextThatGoesOnAfterANulIsDamaged) {
  EXPECT_THROW(JsonFields(std::string("{}\0x", 4)), JsonError);
}

TEST(JsonFields, ACountIsWholeAndSmallEnoughToAddTo) {
  EXPECT_EQ(JsonFields(R"({"n":7})").count("n"), 7U);
  for (const char* value : {"-1", "1.5", "9007199254740993", "\"1\"", "null"})
    EXPECT_THROW(std::ignore = JsonFields(with_member("{}", "n", value)).count("n"), JsonError)
        << value;
}

} // namespace
} // namespace holdfast
