#include "tools/holdfast/serve/cell_params.hpp"

#include "actors/platform/host_settings.hpp"
#include "protocol/schema/request_reader.hpp"

namespace holdfast::cli {
namespace {

ToolInput tool_input(JsonView entry, const std::string& name) {
  Params tool(entry, name);
  if (const auto function = tool.value("function"); function && !tool.value("name")) {
    tool = Params(*function, name + ".function");
  }
  ToolInput input{.name = tool.required("name"), .description = tool.optional("description")};
  // The same thing as OpenAI, Anthropic and MCP name it.
  for (const std::string_view key : {"parameters", "input_schema", "inputSchema"}) {
    if (!input.parameters) {
      input.parameters = tool.value(key);
      input.parameters_name = tool.name_of(key);
    }
  }
  return input;
}

std::vector<Tool> read_tools(const Params& params) {
  const auto list = params.value("tools");
  if (!list) {
    return {};
  }
  if (list->kind() != JsonView::Kind::array) {
    params.required("tools").refuse("an array");
  }
  ToolReader tools;
  for (const JsonView entry : list->items()) {
    tools.add(tool_input(entry, tools.next_name()));
  }
  return tools.take();
}

std::string read_absolute_path(const InputField& field) {
  if (!field.word().starts_with('/')) {
    field.refuse("an absolute path");
  }
  return field.word();
}

template <class Request> void start_from_caller(Request& request) {
  auto& cwd = request.cwd;
  if (traits_of(request.target.backend).remote) {
    request.caller_cwd.reset();
  } else if (request.caller_cwd && cwd && !cwd->starts_with('/') && !cwd->starts_with('~')) {
    cwd = *request.caller_cwd + '/' + *cwd;
  }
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
  CellRequest request{.target = std::move(target),
                      .code = read_document(params.required("code")),
                      .caller_cwd = params.read("caller_cwd", read_absolute_path),
                      .tools = read_tools(params)};
  read_cell_options(request, [&](std::string_view name) { return params.optional(name); });
  start_from_caller(request);
  return request;
}

void read_kernel_place(const Params& params, OperationRequest& request) {
  request.python = params.read("python", &InputField::word);
  request.cwd = params.read("cwd", &InputField::word);
  request.caller_cwd = params.read("caller_cwd", read_absolute_path);
  start_from_caller(request);
}

} // namespace holdfast::cli
