#include "protocol/base/json_fields.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/schema/answer_json.hpp"
#include "protocol/schema/record.hpp"
#include "protocol/wire/checkpoint_json.hpp"

#include <algorithm>

namespace holdfast {
namespace {

// Format 1 differs only in lacking keys that are optional in format 2.
constexpr std::uint64_t oldest_format = 1;
constexpr std::uint64_t record_format = 2;

std::uint64_t milliseconds_of(WallTime time) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(0, time.time_since_epoch().count()));
}

Json handle_json(const KernelHandle& handle) {
  Json json = json_object();
  json["dir"] = handle.address.directory;
  json["incarnation"] = handle.address.incarnation.text;
  json["machine"] = handle.address.machine;
  json["python"] = handle.python;
  if (handle.address.checkpoint) {
    json["checkpoint"] = json_of(*handle.address.checkpoint);
  }
  return json;
}

Json checkpoint_json(const CheckpointEntry& checkpoint) {
  Json json = json_of(checkpoint.terms);
  json["holder"] = handle_json(checkpoint.holder);
  json["cells_ended"] = checkpoint.cells_ended;
  if (checkpoint.values_set > 0) {
    json["values_set"] = checkpoint.values_set;
  }
  if (checkpoint.unreported) {
    json["untold"] = json_of(*checkpoint.unreported);
  }
  return json;
}

Json kernel_json(const LiveKernel& kernel) {
  Json json = handle_json(kernel.handle);
  if (kernel.idle_limit && *kernel.idle_limit) {
    json["idle_timeout"] = json_seconds(**kernel.idle_limit);
  } else if (kernel.idle_limit) {
    json["never_idle"] = true;
  }
  json["capabilities"] = kernel.capabilities;
  json["cwd"] = json_or_null(kernel.cwd);
  json["pass_env"] = kernel.pass_env;
  json["pid"] = kernel.pid;
  json["python_version"] = kernel.python_version;
  json["executions"] = kernel.executions;
  if (kernel.given_values) {
    json["given_values"] = true;
  }
  if (kernel.awaits_first_cell) {
    json["awaits_first_cell"] = true;
  }
  // Only the result of the first cell names it.
  if (kernel.executions <= 1 && !kernel.start_directory.empty()) {
    json["start_directory"] = kernel.start_directory;
  }
  return json;
}

WallTime time_at(const JsonFields& json, std::string_view key) {
  return WallTime(std::chrono::milliseconds(json.count(key)));
}

KernelHandle read_handle(const JsonFields& json) {
  KernelHandle handle{{json.text("dir"), {json.text("incarnation")}, json.text("machine")},
                      json.text("python")};
  if (const auto place = json.object("checkpoint")) {
    handle.address.checkpoint = read_checkpoint_place(*place);
  }
  return handle;
}

std::optional<Restored> restored_at(const JsonFields& json, std::string_view key) {
  const auto restored = json.object(key);
  return restored ? std::optional(read_restored(*restored)) : std::nullopt;
}

CheckpointEntry read_checkpoint(const JsonFields& json) {
  const auto holder = json.object("holder");
  if (!holder) {
    throw JsonError("its checkpoint names no kernel");
  }
  return {read_checkpoint_terms(json), read_handle(*holder), json.count("cells_ended"),
          restored_at(json, "untold"), json.has("values_set") ? json.count("values_set") : 0};
}

LiveKernel read_kernel(const JsonFields& json) {
  LiveKernel kernel{.handle = read_handle(json),
                    .cwd = json.optional_text("cwd"),
                    .pass_env = json.texts("pass_env"),
                    .pid = json.count("pid"),
                    .python_version = json.text("python_version"),
                    .executions = json.count("executions"),
                    .capabilities = json.texts("capabilities"),
                    .start_directory = json.optional_text("start_directory").value_or(""),
                    .given_values = json.has("given_values"),
                    .awaits_first_cell = json.has("awaits_first_cell")};
  if (const IdleLimit limit = json.seconds("idle_timeout"); limit || json.has("never_idle")) {
    kernel.idle_limit = limit;
  }
  return kernel;
}

Target read_target(const JsonFields& json) {
  const std::string context = json.text("context");
  Target target{resolve_owner(json.text("session"), json.optional_text("child")),
                parse_backend(json.text("backend"), context, context,
                              json.optional_text("via").value_or(""))};
  if (target.backend.kind == BackendKind::local) {
    target.backend.context = context;
  }
  return target;
}

Record read_record(const JsonFields& json) {
  if (const std::uint64_t format = json.count("format");
      format < oldest_format || format > record_format) {
    throw RecordError("it has format " + std::to_string(format) +
                          ", and this version of Holdfast reads formats 1 and 2",
                      format < record_format);
  }
  Record record{.target = read_target(json),
                .engine = json.optional_text("engine").value_or(""),
                .has_machine = json.has("has_machine"),
                .history = json.optional_text("history").value_or(""),
                .cells = {json.count("cells")},
                .cell_id = json.text("cell_id"),
                .busy_until = time_at(json, "busy_until_ms"),
                .last_used = time_at(json, "last_used_ms"),
                .unreported = {.reset = json.flag("untold_reset"),
                               .throwaway = json.flag("untold_throwaway")},
                .closed = json.flag("closed")};
  if (const auto kernel = json.object("kernel")) {
    record.kernel = read_kernel(*kernel);
  }
  if (const CellNumber pending{json.count("pending")}; pending != CellNumber{}) {
    record.pending = pending;
  }
  if (const auto loss = json.object("untold_loss")) {
    record.unreported.loss = {cause_named(loss->text("cause")).value_or(Cause::unknown),
                              loss->text("note"), loss->has("restorable")};
  }
  if (const auto restore = json.object("untold_restore")) {
    record.unreported.restore = {restored_at(*restore, "restored"), restore->text("note")};
  }
  if (const auto checkpoint = json.object("checkpoint")) {
    record.checkpoint = read_checkpoint(*checkpoint);
  }
  for (const JsonFields& handle : json.objects("retired")) {
    record.retired.push_back(read_handle(handle));
  }
  return record;
}

} // namespace

std::string record_text(const Record& record) {
  const auto& loss = record.unreported.loss;
  Json json = json_object(18);
  json["format"] = record_format;
  json["session"] = record.target.owner.session;
  json["child"] = json_or_null(record.target.owner.child);
  json["backend"] = record.target.backend.uri;
  json["context"] = record.target.backend.context;
  json["kernel"] = record.kernel ? kernel_json(*record.kernel) : Json();
  json["cells"] = record.cells.value;
  json["cell_id"] = record.cell_id;
  json["pending"] = record.pending.value_or(CellNumber{}).value;
  json["busy_until_ms"] = milliseconds_of(record.busy_until);
  json["last_used_ms"] = milliseconds_of(record.last_used);
  json["untold_loss"] = loss ? Json{{"cause", name_of(loss->cause)}, {"note", loss->note}} : Json();
  if (loss && loss->restorable) {
    json["untold_loss"]["restorable"] = true;
  }
  if (const auto& restore = record.unreported.restore) {
    json["untold_restore"] = {
        {"restored", restore->restored ? json_of(*restore->restored) : Json()},
        {"note", restore->note}};
  }
  if (record.checkpoint) {
    json["checkpoint"] = checkpoint_json(*record.checkpoint);
  }
  json["untold_reset"] = record.unreported.reset;
  json["untold_throwaway"] = record.unreported.throwaway;
  Json& retired = json["retired"] = Json::array();
  for (const KernelHandle& handle : record.retired) {
    retired.push_back(handle_json(handle));
  }
  json["closed"] = record.closed;
  if (!record.engine.empty()) {
    json["engine"] = record.engine;
  }
  if (record.has_machine) {
    json["has_machine"] = true;
  }
  if (!record.target.backend.via.empty()) {
    json["via"] = record.target.backend.via;
  }
  if (!record.history.empty()) {
    json["history"] = record.history;
  }
  return json_text(json);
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
