#include "tools/holdfast/serve/cell_params.hpp"

#include "actors/real/host_settings.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/settings/wording.hpp"

#include <set>

namespace holdfast::cli {
namespace {

std::string read_schema(const Params& tool) {
  // The same thing as OpenAI, Anthropic and MCP name it.
  for (const std::string_view key : {"parameters", "input_schema", "inputSchema"}) {
    if (const auto schema = tool.value(key)) {
      if (schema->kind() != JsonView::Kind::object) {
        tool.required(key).refuse("a JSON Schema object");
      }
      return std::string(schema->raw());
    }
  }
  return "{}";
}

Tool read_tool(JsonView entry, const std::string& name) {
  Params tool(entry, name);
  if (const auto function = tool.value("function"); function && !tool.value("name")) {
    tool = Params(*function, name + ".function");
  }
  return {.name = tool.required("name").word(),
          .description = tool.read("description", &InputField::text).value_or(""),
          .parameters = read_schema(tool)};
}

std::vector<Tool> read_tools(const Params& params) {
  const auto list = params.value("tools");
  if (!list) {
    return {};
  }
  if (list->kind() != JsonView::Kind::array) {
    params.required("tools").refuse("an array");
  }
  std::vector<Tool> tools;
  std::set<std::string> names;
  for (const JsonView entry : list->items()) {
    tools.push_back(read_tool(entry, "tools[" + std::to_string(tools.size()) + "]"));
    if (!names.insert(tools.back().name).second) {
      throw UsageError("'tools' has two tools named " + in_quotes(tools.back().name));
    }
  }
  return tools;
}

std::string read_code(const Params& params) {
  const InputField field = params.required("code");
  const std::string& code = field.text();
  if (code.size() > limits::document_bytes) {
    field.fail("is longer than the limit of " + std::to_string(limits::document_bytes) + " bytes");
  }
  return code;
}

} // namespace

Owner read_owner(const Params& params) {
  return resolve_owner(params.required("session").text(), params.read("child", &InputField::text));
}

Target read_target(const Params& params, const AllSettings& settings) {
  Target target{read_owner(params), settings.backend};
  if (const auto uri = params.read("backend", &InputField::word)) {
    try {
      target.backend = identify_backend(settings, *uri);
    } catch (const UsageError& error) {
      throw UsageError(std::string("'backend': ") + error.what());
    }
  }
  return target;
}

CellRequest read_cell_request(const Params& params, Target target) {
  const auto time_limit = [](const InputField& field) { return field.positive_seconds(); };
  const auto budget = [](const InputField& field) { return field.count(0); };
  return {.target = std::move(target),
          .code = read_code(params),
          .reset = params.read("reset", &InputField::flag).value_or(false),
          .timeout = params.read("timeout", time_limit),
          .on_timeout = params.read("on_timeout", read_on_timeout),
          .on_unreachable = params.read("on_unreachable", read_on_unreachable),
          .python = params.read("python", &InputField::word),
          .cwd = params.read("cwd", &InputField::word),
          .tools = read_tools(params),
          .max_tool_calls = params.read("max_tool_calls", budget),
          .wait = params.read("wait", &InputField::seconds)};
}

} // namespace holdfast::cli
