#pragma once

#include "protocol/model/owner.hpp"
#include "protocol/model/result.hpp"
#include "protocol/model/settings.hpp"

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

/// Names an `execute` or a `wait` within one host.
enum class CallId : std::uint64_t {};

/// Names one kernel history within a state directory.
struct Target {
  Owner owner;
  BackendAddress backend;

  friend auto operator<=>(const Target&, const Target&) = default;
};

struct Tool {
  std::string name;
  std::string description;
  /// A JSON Schema object as JSON text, which keeps the order of its properties.
  std::string parameters = "{}";
};

/// One cell. Empty fields take the host's settings. All text is valid UTF-8.
struct CellRequest {
  Target target;
  std::string code;
  bool reset = false;
  std::optional<Duration> timeout;
  std::optional<OnTimeout> on_timeout;
  std::optional<OnUnreachable> on_unreachable;
  std::optional<std::string> python;
  std::optional<std::string> cwd;
  std::vector<Tool> tools;
  std::optional<std::size_t> max_tool_calls;
  /// Answer `running` after this long, and let the cell go on.
  std::optional<Duration> wait;
};

/// Arguments and replies stay JSON text from end to end, so no number or key order changes.
struct ToolCall {
  std::string tool;
  /// A valid JSON object on one line.
  std::string arguments;
};

struct ToolReply {
  bool ok = true;
  /// A JSON value if `ok`, else the message for `ToolError`.
  std::string text;
};

using ToolHandler = std::function<void(const ToolCall&, std::function<void(ToolReply)>)>;

enum class OutputStream { out, err };

/// How a caller hears about its call. All run on the world's thread and must not block.
struct Caller {
  /// Called exactly once, unless the call is cancelled or the host shuts down first.
  std::function<void(const Result&)> on_result;
  /// Optional: cleaned output as it comes.
  std::function<void(OutputStream, std::string_view)> on_output;
  /// Needed with `tools`, and used until the cell ends, also after a `running` result. The answer
  /// may be given at any later time on the world's thread; a late or second one is ignored.
  ToolHandler on_tool_call;
};

} // namespace holdfast
