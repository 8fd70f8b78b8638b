#pragma once

#include "protocol/model/json_text.hpp"
#include "protocol/model/result.hpp"
#include "protocol/settings/setting_table.hpp"

namespace holdfast::cli {

/// What one tool call has to tell.
struct Report {
  Result result;
  /// The previous cell's, if that ended with nobody waiting for it.
  std::optional<Result> earlier;
  /// A sentence that goes before the result.
  std::string preface;
  /// The call did what was asked, however the cell ended.
  bool as_asked = false;
};

/// The members of a `tools/call` result, within `limits::mcp_reply_bytes`. Displays that don't fit
/// are saved to files.
JsonObject tool_result(Report report, const AllSettings& settings);

/// The same for a call that was refused.
JsonObject tool_refusal(std::string_view problem);

} // namespace holdfast::cli
