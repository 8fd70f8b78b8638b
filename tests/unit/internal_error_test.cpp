#include "protocol/base/json_tree.hpp"
#include "tools/holdfast/mcp/tool_result.hpp"
#include "tools/holdfast/terminal/cell_exit_code.hpp"

#include <gmock/gmock.h>

namespace holdfast::cli {
namespace {

Result internal_failure(Ran ran) {
  return {.ran = ran, .error = "Holdfast failed", .error_code = ErrorCode::internal};
}

TEST(InternalError, TheExitCodeDoesNotBlameTheBackend) {
  EXPECT_EQ(exit_code_for(internal_failure(Ran::unknown)), exit_code::failure);
}

TEST(InternalError, AModelIsToldToWaitForACellThatMayBeRunning) {
  const Json answer = ToolResult({internal_failure(Ran::unknown)}, {.structured = true}).finish({});
  EXPECT_EQ(answer.at("isError"), true);
  EXPECT_EQ(answer.at("structuredContent").at("error_code"), "internal");
  EXPECT_THAT(answer.at("content").dump(), testing::HasSubstr("Call wait_for_cell"));
}

TEST(InternalError, AModelIsToldWhenItsCellDidNotRun) {
  const Json answer = ToolResult({internal_failure(Ran::no)}, {}).finish({});
  EXPECT_THAT(answer.at("content").dump(), testing::HasSubstr("The code did not run."));
}

} // namespace
} // namespace holdfast::cli
