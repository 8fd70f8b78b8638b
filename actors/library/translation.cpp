#include "actors/library/translation.hpp"

#include "actors/real/host_settings.hpp"
#include "protocol/model/json_view.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/settings/wording.hpp"

#include <set>

namespace holdfast_v1 {
namespace {

using holdfast::InputField;

template <class Public, class Inner> constexpr bool same(Public outer, Inner inner) {
  return static_cast<int>(outer) == static_cast<int>(inner);
}

// These are converted by number.
static_assert(same(Status::success, holdfast::Status::success) &&
              same(Status::error, holdfast::Status::error) &&
              same(Status::timeout, holdfast::Status::timeout) &&
              same(Status::interrupted, holdfast::Status::interrupted) &&
              same(Status::running, holdfast::Status::running));
static_assert(same(Ran::yes, holdfast::Ran::yes) && same(Ran::no, holdfast::Ran::no) &&
              same(Ran::unknown, holdfast::Ran::unknown));
static_assert(same(KernelMode::session, holdfast::KernelMode::session) &&
              same(KernelMode::per_call, holdfast::KernelMode::per_call));

InputField::Value as_input(const std::string& text) {
  return text;
}

InputField::Value as_input(const std::vector<std::string>& texts) {
  return texts;
}

InputField::Value as_input(std::size_t count) {
  return static_cast<double>(count);
}

InputField::Value as_input(Seconds time) {
  return time == never ? InputField::Value("never") : time.count();
}

InputField::Value as_input(Wire wire) {
  return wire == Wire::stream ? "stream" : "files";
}

InputField::Value as_input(OnTimeout policy) {
  return policy == OnTimeout::kill ? "kill" : "interrupt";
}

InputField::Value as_input(OnUnreachable policy) {
  return policy == OnUnreachable::abandon ? "abandon" : "keep";
}

/// What `reader` makes of a field that was given.
template <class Value, class Reader>
auto read(const char* name, const std::optional<Value>& value, Reader reader) {
  using Read = std::decay_t<std::invoke_result_t<Reader, const InputField&>>;
  return value ? std::optional<Read>(std::invoke(reader, InputField(name, as_input(*value))))
               : std::nullopt;
}

std::string read_document(const std::string& name, std::string text) {
  const InputField field(name, std::move(text));
  if (field.text().size() > holdfast::limits::document_bytes) {
    field.fail("is longer than the limit of " + std::to_string(holdfast::limits::document_bytes) +
               " bytes");
  }
  return field.text();
}

std::string read_schema(const std::string& name, const std::string& schema) {
  const InputField field(name, schema);
  try {
    const auto json = holdfast::JsonView::parse(schema);
    if (json.kind() != holdfast::JsonView::Kind::object) {
      field.refuse("a JSON Schema object");
    }
    return std::string(json.raw());
  } catch (const holdfast::JsonError& error) {
    field.fail(std::string("is not JSON: ") + error.what());
  }
}

std::vector<holdfast::Tool> read_tools(const std::vector<Tool>& given) {
  std::vector<holdfast::Tool> tools;
  std::set<std::string> names;
  for (const Tool& tool : given) {
    const std::string place = "tools[" + std::to_string(tools.size()) + "].";
    tools.push_back({.name = InputField(place + "name", tool.name).word(),
                     .description = read_document(place + "description", tool.description),
                     .parameters = read_schema(place + "parameters", tool.parameters)});
    if (!tool.call) {
      throw holdfast::UsageError("'" + place + "call' must hold a function");
    }
    if (!names.insert(tool.name).second) {
      throw holdfast::UsageError("'tools' has two tools named " + holdfast::in_quotes(tool.name));
    }
  }
  return tools;
}

template <class Named> std::string name_or_empty(const std::optional<Named>& value) {
  return value ? std::string(holdfast::name_of(*value)) : "";
}

} // namespace

holdfast::AllSettings read_settings(const Settings& settings) {
  holdfast::AllSettings all;
  const auto set = [&](const char* name, const auto& value) {
    if (value) {
      holdfast::apply_setting(all, holdfast::setting_named(name), name, as_input(*value), {});
    }
  };
  set("backend", settings.backend);
  set("wire", settings.wire);
  set("timeout", settings.timeout);
  set("on_timeout", settings.on_timeout);
  set("idle_timeout", settings.idle_timeout);
  set("connect_timeout", settings.connect_timeout);
  set("reconnect_grace", settings.reconnect_grace);
  set("on_unreachable", settings.on_unreachable);
  set("max_kernels", settings.max_kernels);
  set("max_tool_calls", settings.max_tool_calls);
  set("max_output_bytes", settings.max_output_bytes);
  set("python", settings.python);
  set("cwd", settings.cwd);
  set("remote_dir", settings.remote_dir);
  set("pass_env", std::optional(settings.pass_env));
  set("tools_module", settings.tools_module);
  set("ssh_config", settings.ssh_config);
  set("state_dir", settings.state_dir);
  set("log_level", settings.log_level);
  set("trace", settings.trace);
  holdfast::fill_from_environment(all);
  return all;
}

holdfast::CellRequest read_cell(holdfast::Target target, std::string code,
                                const CellOptions& options, const holdfast::Settings& settings) {
  const auto time_limit = [](const InputField& field) { return field.positive_seconds(); };
  const auto budget = [](const InputField& field) { return field.count(0); };
  holdfast::CellRequest request{
      .target = std::move(target),
      .code = read_document("code", std::move(code)),
      .reset = options.reset,
      .timeout = read("timeout", options.timeout, time_limit),
      .on_timeout = read("on_timeout", options.on_timeout, holdfast::read_on_timeout),
      .on_unreachable =
          read("on_unreachable", options.on_unreachable, holdfast::read_on_unreachable),
      .python = read("python", options.python, &InputField::word),
      .cwd = read("cwd", options.cwd, &InputField::word),
      .tools = read_tools(options.tools),
      .max_tool_calls = read("max_tool_calls", options.max_tool_calls, budget),
      .wait = read_wait(options.wait)};
  holdfast::resolve_local_paths(request, settings);
  return request;
}

std::optional<holdfast::Duration> read_wait(std::optional<Seconds> wait) {
  return wait == never ? std::nullopt : read("wait", wait, &InputField::seconds);
}

Result publish(const holdfast::Result& result) {
  const holdfast::KernelReport& kernel = result.kernel;
  return {.status = static_cast<Status>(result.status),
          .ran = static_cast<Ran>(result.ran),
          .cell_id = result.cell_id,
          .output = result.output,
          .value = result.value,
          .error = result.error,
          .error_code = name_or_empty(result.error_code),
          .displays = result.displays,
          .background_output = result.background_output,
          .tool_calls_made = result.tool_calls_made,
          .duration = result.duration,
          .kernel = {.mode = static_cast<KernelMode>(kernel.mode),
                     .remote = kernel.remote,
                     .reused = kernel.reused,
                     .execution_count = kernel.execution_count,
                     .state_reset = kernel.state_reset,
                     .state_lost = kernel.state_lost,
                     .ended = kernel.ended,
                     .cause = name_or_empty(kernel.cause),
                     .note = kernel.note},
          .stdout_truncated = result.stdout_truncated,
          .stdout_bytes_total = result.stdout_bytes_total,
          .stdout_bytes_captured = result.stdout_bytes_captured,
          .stdout_bytes_omitted = result.stdout_bytes_omitted,
          .stdout_spill_path = result.stdout_spill_path,
          .json = holdfast::to_json(result)};
}

SessionInfo publish(const holdfast::SessionInfo& info) {
  return {.session = info.target.owner.session,
          .child = info.target.owner.child,
          .backend = info.problem.empty() ? info.target.backend.uri : "",
          .state = info.state,
          .json = holdfast::to_json(info)};
}

} // namespace holdfast_v1
