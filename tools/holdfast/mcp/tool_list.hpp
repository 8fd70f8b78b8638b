#pragma once

#include "tools/holdfast/config/config.hpp"

#include <nlohmann/json_fwd.hpp>

namespace holdfast::cli {

struct McpArgument {
  enum class Kind { text, flag, count, time };

  std::string_view name;
  Kind kind = Kind::text;
  std::string description;
  bool required = false;
};

/// What a model is told about one tool. Its schema and the checks of a call follow from this.
struct McpTool {
  std::string_view name;
  /// At most `limits::mcp_description_bytes`.
  std::string description;
  std::vector<McpArgument> arguments;
  std::optional<bool> read_only;

  /// Its entry in the answer to `tools/list`.
  [[nodiscard]] nlohmann::ordered_json listing() const;
  [[nodiscard]] std::vector<std::string_view> argument_names() const;
  /// A sentence that lists the arguments, for a model that got one wrong.
  [[nodiscard]] std::string usage() const;
};

/// The `session` that every tool takes.
McpArgument session_argument();

/// A call waits for its cell for `patience`.
McpTool execute_code_tool(const Config& config, Duration patience);
McpTool wait_for_cell_tool(Duration patience);
McpTool interrupt_cell_tool();
McpTool list_variables_tool();
/// `root` is the host's folder to which they are confined.
McpTool upload_file_tool(const AllSettings& settings, std::string_view root, Duration patience);
McpTool download_file_tool(const AllSettings& settings, std::string_view root, Duration patience);

} // namespace holdfast::cli
