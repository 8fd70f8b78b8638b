#include "tools/holdfast/mcp/tool_list.hpp"

#include "protocol/model/json_text.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/text/captured_text.hpp"

namespace holdfast::cli {
namespace {

std::string property(std::string_view type, std::string_view description) {
  return JsonObject().text("type", type).text("description", description).finish();
}

JsonObject object_schema(JsonObject properties) {
  properties.raw("session",
                 property("string", "Leave out for this server's default session. Each name is a "
                                    "separate kernel, which outlives this server."));
  JsonObject schema;
  schema.text("type", "object")
      .raw("properties", properties.finish())
      .flag("additionalProperties", false);
  return schema;
}

std::string describe_cell_tools(const Config& config) {
  if (config.tools.empty()) {
    return {};
  }
  std::string text = "\n\nThe code can import these functions from `" +
                     config.settings.tools_module +
                     "`. They take the parameters shown, and raise ToolError if they fail.";
  for (const CommandTool& entry : config.tools) {
    const Tool& tool = entry.tool;
    text += "\n- " + tool.name + (tool.description.empty() ? "" : ": " + tool.description);
    text += tool.parameters == "{}" ? "" : " Parameters: " + tool.parameters;
  }
  return text;
}

std::string execute_tool(const Config& config, Duration patience) {
  const BackendAddress& backend = config.settings.backend;
  const std::string place = backend.kind == BackendKind::local
                                ? "this machine"
                                : clean_text(backend.uri, {}, limits::message_bytes);
  const std::string description =
      "Runs Python code as a cell in a persistent kernel on " + place +
      ". State persists between calls: variables, imports, functions and loaded data stay, also "
      "after an exception, so build on them. If state is ever lost, the result says so. Returns "
      "what the code printed, the value of a final expression, and matplotlib plots as images. "
      "Top-level await works; there is no stdin. A cell that takes over " +
      describe(patience) +
      " goes on running, and you get its output so far: continue with wait_for_cell or "
      "interrupt_cell. A session runs one cell at a time." +
      describe_cell_tools(config);
  JsonObject properties;
  properties.raw("code", property("string", "The Python source to run."))
      .raw("reset", property("boolean", "Discard all of the session's state first."))
      .raw("timeout",
           property("number", "Seconds after which the cell is stopped. The default is " +
                                  describe(config.settings.timeout) + "."));
  return JsonObject()
      .text("name", "execute_code")
      .text("description", description)
      .raw("inputSchema",
           object_schema(std::move(properties)).raw("required", R"(["code"])").finish())
      .finish();
}

std::string session_tool(std::string_view name, std::string_view description, bool read_only) {
  return JsonObject()
      .text("name", name)
      .text("description", description)
      .raw("inputSchema", object_schema({}).finish())
      .raw("annotations", JsonObject().flag("readOnlyHint", read_only).finish())
      .finish();
}

} // namespace

std::string tool_list(const Config& config, Duration patience) {
  const std::string waiting = "Waits up to " + describe(patience) +
                              " for the session's running cell. Returns its result, or its output "
                              "so far if it is still running; then call this again.";
  const std::string_view interrupting =
      "Stops the session's running cell, as Ctrl-C would, and returns its result. State is kept, "
      "unless the cell won't stop and its kernel has to be killed.";
  return "[" + execute_tool(config, patience) + "," + session_tool("wait_for_cell", waiting, true) +
         "," + session_tool("interrupt_cell", interrupting, false) + "]";
}

} // namespace holdfast::cli
