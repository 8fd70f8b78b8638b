#pragma once

#include "protocol/base/json_view.hpp"
#include "protocol/schema/request.hpp"

// Between MCP's shapes and a Python function's. Values stay the text that they were written as.
namespace holdfast::cli {

/// The member `key` of `object`, if that is an object and the member is of this kind.
std::optional<JsonView> member_of_kind(JsonView object, std::string_view key, JsonView::Kind kind);

/// What a cell gets for the result of `tools/call`. A failure's text is not masked yet.
ToolReply reply_to_cell(JsonView result);

/// The schema of a function whose real one is not known yet. It takes any keyword, and has numbered
/// parameters for arguments by position.
std::string open_parameters();

/// Gives the arguments of such a function the names that they would have had with the schema
/// `parameters`. Throws `UsageError`.
std::string name_arguments(const std::string& arguments, std::string_view parameters);

} // namespace holdfast::cli
