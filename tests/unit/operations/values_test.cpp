// Every secret here is made up.

#include "actors/platform/operations/path_json.hpp"
#include "tests/unit/operations/transfer_fixture.hpp"

namespace holdfast::testing {
namespace {

template <class Value>
OperationAnswer<Value> answered(const Operation<Value>& operation, const std::string& output,
                                const OperationResult& result = {}) {
  operation.request.data->write(output);
  operation.request.data->commit();
  return operation.answer(result);
}

std::string summary_of(const std::string& name, const std::string& summary,
                       const Secrets& secrets = {}) {
  const std::string listing = R"({"omitted": 0, "variables": [{"type": "str", "name": )" +
                              json_string(name) + R"(, "summary": )" + json_string(summary) + "}]}";
  return answered(variables_operation({}), listing, {.secrets = secrets})
      .value.variables.at(0)
      .summary;
}

TEST(Values, AValuePassesUnalteredOnOneLine) {
  const std::string token = std::string("ghp_") + "Zq8vN2xLp0Rt5Yw7Kd3MbC4fG6hJ9sA1eU2i";
  const std::string rest = R"("a":[1.10,"\udc80",")" + token + "\"]}";
  EXPECT_EQ(to_json(answered(get_operation({}, "x"),
                             "{\"z\":123456789012345678901234567890,\r\n" + rest)),
            "{\"value\":{\"z\":123456789012345678901234567890," + rest + "}");
}

TEST(Values, AnAnswerThatIsNotWhatWasAskedForIsRefused) {
  EXPECT_EQ(code_of([] { answered(get_operation({}, "x"), R"(1}, "id": 7)"); }), "bad_data");
  EXPECT_EQ(code_of([] { answered(get_operation({}, "x"), std::string(500, '[')); }), "too_large");
  EXPECT_EQ(code_of([] { answered(variables_operation({}), R"({"omitted":0,"variables":[7]})"); }),
            "bad_data");
  EXPECT_EQ(
      code_of([] { answered(complete_operation({}, "ab", {}), R"({"matches":[],"start":3})"); }),
      "bad_data");
}

TEST(Values, AnEndlessAnswerIsRefused) {
  const auto data = variables_operation({}).request.data;
  const std::string piece(1 << 20, ' ');
  const auto flood = [&] {
    for (int count = 0; count < 100; ++count) {
      data->write(piece);
    }
  };
  EXPECT_EQ(code_of(flood), "too_large");
}

TEST(Values, ASummaryIsMaskedByItsNameAndBeforeItIsCut) {
  const std::string key = std::string("Zq8vN2xLp0") + "Rt5Yw7Kd3M";
  const auto hides_it = ::testing::Not(HasSubstr("Zq8v"));
  EXPECT_EQ(summary_of("label", "'" + key + "'"), "'" + key + "'");
  EXPECT_THAT(summary_of("api_key", "'" + key + "'"), hides_it);
  EXPECT_THAT(summary_of("api_keys", "12 items: ['" + key + "', '" + key + "x']"),
              ::testing::AllOf(hides_it, ::testing::StartsWith("12 items: ['")));
  EXPECT_THAT(summary_of("label", std::string(112, '.') + key, Secrets({key})), hides_it);
}

TEST(Values, ASummaryIsOneShortLineThatIsSafeForATerminal) {
  EXPECT_EQ(summary_of("x", "  a\n   b\x1b[2J\a "), "a b\\x07");
  std::string wide;
  for (int count = 0; count < 120; ++count) {
    wide += "\u4e16";
  }
  EXPECT_EQ(summary_of("x", wide), wide);
  EXPECT_EQ(summary_of("x", wide + wide), wide + "...");
}

TEST(Values, AMissingNameIsBlamedOnALossOnlyWhileOneIsPending) {
  OperationResult result{.failure = OperationFailure{"not_found", "no x"}};
  EXPECT_EQ(get_operation({}, "x").answer(result).failure, result.failure);
  result.lost = Cause::oom;
  result.loss_note = "It ran out of memory.";
  const auto answer = get_operation({}, "x").answer(result);
  EXPECT_EQ(answer.failure.value().message, "no x. It ran out of memory.");
  EXPECT_EQ(
      failure_data(*answer.failure, answer.loss),
      R"({"error_code":"state_lost","state_lost":true,"cause":"oom","note":"It ran out of memory."})");
}

TEST(Values, ACursorCountsCharacters) {
  EXPECT_THAT(complete_operation({}, "\u4e16\u754c", {}).request.arguments,
              HasSubstr("\"cursor\":2"));
  EXPECT_THROW(complete_operation({}, "\u4e16\u754c", 3), UsageError);
}

TEST(PathJson, AnyBytesComeBackAsTheyWere) {
  EXPECT_EQ(path_to_json("a\xff\"\xc3\xa9\xc3"), "\"a\\udcff\\\"\xc3\xa9\\udcc3\"");
  for (const std::string path :
       {"", "\\udc80", "\x80\x80", "\xed\xb2\x80", "\xf0\x9f\x92\x80\xf0\x9f", "\xef\xbf\xbd\n"}) {
    const std::string json = path_to_json(path);
    EXPECT_EQ(path_from_json(JsonView::parse(json)), path) << json;
  }
}

TEST(PathJson, OnlyALoneSurrogateThatStandsForAByteIsTaken) {
  EXPECT_EQ(path_from_json(JsonView::parse(R"("\ud83d\udc80\udc80")")), "\xf0\x9f\x92\x80\x80");
  for (const char* json : {R"("\ud83d")", R"("\udc41")", R"("\ud83dx\udc80")"}) {
    EXPECT_EQ(path_from_json(JsonView::parse(json)), std::nullopt) << json;
  }
}

} // namespace
} // namespace holdfast::testing
