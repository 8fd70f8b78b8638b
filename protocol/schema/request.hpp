#pragma once

#include "protocol/schema/owner.hpp"
#include "protocol/schema/result.hpp"
#include "protocol/schema/settings.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

/// Names an `execute`, a `wait` or an operation within one host.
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

/// The file that a cell's code was read from, for a cell that runs as a script.
struct Script {
  /// Becomes `__file__`, and the name in tracebacks.
  std::string path;
  /// Becomes `sys.argv`.
  std::vector<std::string> argv;
  /// Leads `sys.path`. Set only where the backend shares the host's files.
  std::optional<std::string> directory;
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
  /// Where a terminal's user stands, as a real path, if the backend is `local`. Without a `cwd`,
  /// the kernel moves there when that differs from the previous caller's.
  std::optional<std::string> caller_cwd;
  std::optional<Script> script;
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

/// How one of a cell's streams, as it was shown, differs from the bytes that the cell wrote.
struct StreamChanges {
  std::uint64_t omitted = 0;
  std::size_t masked = 0;
  /// Bytes that are not UTF-8 were replaced, or terminal escapes removed.
  bool repaired = false;
};

/// Asks for all of a cell's output, however long. The cell waits while the caller is behind. Both
/// functions may be called for as long as the engine lives, also after a cancel.
struct WholeOutput {
  /// Stdout is shown as the cell wrote it: not repaired, stripped or masked.
  bool raw = false;
  /// How many of the bytes that were shown the caller has yet to pass on.
  std::function<std::size_t()> backlog;
  /// Called for each stream, before the result of a cell that has started.
  std::function<void(OutputStream, const StreamChanges&)> on_end;
};

/// How a caller hears about its call. All run on the world's thread and must not block.
struct Caller {
  /// Called exactly once, unless the call is cancelled or the host shuts down first.
  std::function<void(const Result&)> on_result;
  /// Optional: cleaned output as it comes.
  std::function<void(OutputStream, std::string_view)> on_output;
  /// Needed with `tools`, and used until the cell ends, also after a `running` result. The answer
  /// may be given at any later time on the world's thread; a late or second one is ignored.
  ToolHandler on_tool_call;
  /// Optional, with `on_output`.
  std::shared_ptr<const WholeOutput> whole_output;
};

/// What the type of a cell's option does not say about it.
struct CellOptionRow {
  std::string_view name;
  /// For a time or a count.
  bool zero_allowed = false;
  /// Its description in MCP's schema. Without one, MCP does not take the option.
  std::string_view for_models;
};

/// The one list of a cell's options, for `serve`, MCP, the library and scenarios. For each, it
/// calls `visit` with its row and that member of each of `requests`, which may be the public
/// `CellOptions`.
template <class Visit, class... Requests>
void for_each_cell_option(Visit visit, Requests&... requests) {
  visit(
      CellOptionRow{
          .name = "reset",
          .for_models =
              "Discard all of the session's state first, and end any cell that is still running."},
      requests.reset...);
  visit(CellOptionRow{.name = "timeout",
                      .for_models = "When the cell is stopped: seconds, or a time such as \"5m\"."},
        requests.timeout...);
  visit(CellOptionRow{.name = "on_timeout"}, requests.on_timeout...);
  visit(CellOptionRow{.name = "on_unreachable"}, requests.on_unreachable...);
  visit(CellOptionRow{.name = "python"}, requests.python...);
  visit(CellOptionRow{.name = "cwd"}, requests.cwd...);
  visit(CellOptionRow{.name = "max_tool_calls", .zero_allowed = true}, requests.max_tool_calls...);
  visit(CellOptionRow{.name = "wait", .zero_allowed = true}, requests.wait...);
}

} // namespace holdfast
