#include "protocol/model/json_fields.hpp"
#include "protocol/model/json_text.hpp"
#include "protocol/record/record.hpp"

#include <algorithm>

namespace holdfast {
namespace {

constexpr std::uint64_t record_format = 1;

std::uint64_t milliseconds_of(WallTime time) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(0, time.time_since_epoch().count()));
}

JsonObject handle_json(const KernelHandle& handle) {
  JsonObject json;
  json.text("dir", handle.address.directory)
      .text("incarnation", handle.address.incarnation.text)
      .text("machine", handle.address.machine)
      .text("python", handle.python);
  return json;
}

std::string kernel_json(const LiveKernel& kernel) {
  return handle_json(kernel.handle)
      .text_or_null("cwd", kernel.cwd)
      .raw("pass_env", json_array(kernel.pass_env, json_string))
      .count("pid", kernel.pid)
      .text("python_version", kernel.python_version)
      .count("executions", kernel.executions)
      .finish();
}

WallTime time_at(const JsonFields& json, std::string_view key) {
  return WallTime(std::chrono::milliseconds(json.count(key)));
}

KernelHandle read_handle(const JsonFields& json) {
  return {{json.text("dir"), {json.text("incarnation")}, json.text("machine")},
          json.text("python")};
}

LiveKernel read_kernel(const JsonFields& json) {
  LiveKernel kernel{.handle = read_handle(json),
                    .cwd = json.optional_text("cwd"),
                    .pid = json.count("pid"),
                    .python_version = json.text("python_version"),
                    .executions = json.count("executions")};
  std::ranges::transform(json.list("pass_env"), std::back_inserter(kernel.pass_env),
                         JsonFields::text_of);
  return kernel;
}

Target read_target(const JsonFields& json) {
  const std::string context = json.text("context");
  return {resolve_owner(json.text("session"), json.optional_text("child")),
          parse_backend(json.text("backend"), context, context)};
}

Record read_record(const JsonFields& json) {
  if (const std::uint64_t format = json.count("format"); format != record_format) {
    throw RecordError("it has format " + std::to_string(format) +
                          ", and this version of Holdfast reads format 1",
                      format < record_format);
  }
  Record record{
      .target = read_target(json),
      .cells = {json.count("cells")},
      .cell_id = json.text("cell_id"),
      .busy_until = time_at(json, "busy_until_ms"),
      .last_used = time_at(json, "last_used_ms"),
      .news = {.reset = json.flag("untold_reset"), .throwaway = json.flag("untold_throwaway")},
      .closed = json.flag("closed")};
  if (const auto kernel = json.object("kernel")) {
    record.kernel = read_kernel(*kernel);
  }
  if (const CellNumber pending{json.count("pending")}; pending != CellNumber{}) {
    record.pending = pending;
  }
  if (const auto loss = json.object("untold_loss")) {
    record.news.loss = {cause_named(loss->text("cause")).value_or(Cause::unknown),
                        loss->text("note")};
  }
  for (const JsonView handle : json.list("retired")) {
    record.retired.push_back(read_handle(JsonFields(handle.raw())));
  }
  return record;
}

} // namespace

std::string record_text(const Record& record) {
  const auto& loss = record.news.loss;
  return JsonObject{}
      .count("format", record_format)
      .text("session", record.target.owner.session)
      .text_or_null("child", record.target.owner.child)
      .text("backend", record.target.backend.uri)
      .text("context", record.target.backend.context)
      .raw("kernel", record.kernel ? kernel_json(*record.kernel) : "null")
      .count("cells", record.cells.value)
      .text("cell_id", record.cell_id)
      .count("pending", record.pending.value_or(CellNumber{}).value)
      .count("busy_until_ms", milliseconds_of(record.busy_until))
      .count("last_used_ms", milliseconds_of(record.last_used))
      .raw("untold_loss",
           loss ? JsonObject{}.text("cause", name_of(loss->cause)).text("note", loss->note).finish()
                : "null")
      .flag("untold_reset", record.news.reset)
      .flag("untold_throwaway", record.news.throwaway)
      .raw("retired",
           json_array(record.retired,
                      [](const KernelHandle& handle) { return handle_json(handle).finish(); }))
      .flag("closed", record.closed)
      .finish();
}

Record parse_record(std::string_view text) {
  try {
    return read_record(JsonFields(text));
  } catch (const JsonError& error) {
    throw RecordError(error.what(), true);
  } catch (const UsageError& error) {
    throw RecordError(error.what(), true);
  }
}

} // namespace holdfast
