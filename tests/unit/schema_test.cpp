#include "protocol/base/json_tree.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/answer_json.hpp"
#include "protocol/schema/request_reader.hpp"
#include "protocol/schema/setting_table.hpp"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

InputField field_holding(std::string_view name, const Fact& fact) {
  const auto as_input = []<class Value>(const Value& value) -> InputField::Value {
    return static_cast<std::conditional_t<std::is_same_v<Value, std::int64_t>, double, Value>>(
        value);
  };
  return {std::string(name), std::visit(as_input, fact)};
}

TEST(Schema, EverySettingThatAScenarioKeepsIsReadBackAsItWasWritten) {
  const Settings settings{.backend = parse_backend("ssh://box"),
                          .wire = Wire::files,
                          .interrupt_grace = Duration{},
                          .idle_timeout = std::nullopt,
                          .max_tool_calls = 0};
  const Facts written = setting_values(settings, Kept::in_scenarios);
  AllSettings read;
  for (const auto& [name, value] : written)
    setting_named(name).apply(read, field_holding(name, value));
  EXPECT_EQ(setting_values(read, Kept::in_scenarios), written);
  EXPECT_EQ(read.idle_timeout, std::nullopt);
}

TEST(Schema, ACellsOptionsAreReadBackAsTheyWereWritten) {
  const Facts written = cell_option_values({.reset = true,
                                            .on_timeout = OnTimeout::interrupt,
                                            .cwd = "/here",
                                            .max_tool_calls = 0,
                                            .wait = Duration{}});
  ASSERT_EQ(written.size(), 5U);
  CellRequest read;
  read_cell_options(read, [&](std::string_view name) {
    const auto found = std::ranges::find(written, name, &Facts::value_type::first);
    return found == written.end() ? std::nullopt
                                  : std::optional(field_holding(name, found->second));
  });
  EXPECT_EQ(cell_option_values(read), written);
}

TEST(Schema, AResultIsReadBackAsItWasWritten) {
  const Json json = json_of(Result{.value = "",
                                   .error_code = ErrorCode::kernel_died,
                                   .displays = {Display{{"text/plain", "a"}}},
                                   .duration = std::chrono::milliseconds{1500},
                                   .kernel = {.state_lost = true, .cause = Cause::oom}});
  EXPECT_EQ(json.at("value"), "");
  EXPECT_EQ(json.at("error"), "");
  EXPECT_EQ(json.at("kernel").at("cause"), "oom");
  EXPECT_FALSE(json.contains("masked"));
  EXPECT_EQ(json_of(result_from(json)), json);
}

TEST(Schema, AToolNeedsItsOwnNameABoundedDescriptionAndAnObjectForASchema) {
  const InputField huge("description", std::string(limits::document_bytes + 1, 'a'));
  const InputField name("name", std::string("echo"));
  ToolReader tools;
  EXPECT_THROW(tools.add({.name = name, .description = huge}), UsageError);
  EXPECT_THROW(tools.add({.name = name, .parameters = JsonView::parse("[]")}), UsageError);
  tools.add({name});
  EXPECT_THROW(tools.add({name}), UsageError);
  EXPECT_EQ(tools.take().size(), 1U);
}

} // namespace
} // namespace holdfast
