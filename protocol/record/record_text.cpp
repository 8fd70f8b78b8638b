#include "protocol/model/json_text.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/record/record.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace holdfast {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t record_format = 1;

std::string quoted(const std::string& text) {
  std::string json;
  append_json_string(json, text);
  return json;
}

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
      .raw("pass_env", json_array(kernel.pass_env, quoted))
      .count("pid", kernel.pid)
      .text("python_version", kernel.python_version)
      .count("executions", kernel.executions)
      .finish();
}

std::optional<std::string> optional_text(const Json& json) {
  return json.is_null() ? std::nullopt : std::optional(json.get<std::string>());
}

std::uint64_t count_at(const Json& json, const std::string& key) {
  const Json& number = json.at(key);
  if (!number.is_number_unsigned() || number.get<std::uint64_t>() > std::uint64_t{1} << 53U) {
    throw RecordError("'" + key + "' is not a count", true);
  }
  return number.get<std::uint64_t>();
}

WallTime time_at(const Json& json, const std::string& key) {
  return WallTime(std::chrono::milliseconds(count_at(json, key)));
}

KernelHandle read_handle(const Json& json) {
  return {{json.at("dir"), {json.at("incarnation")}, json.at("machine")}, json.at("python")};
}

LiveKernel read_kernel(const Json& json) {
  return {read_handle(json),     optional_text(json.at("cwd")), json.at("pass_env"),
          count_at(json, "pid"), json.at("python_version"),     count_at(json, "executions")};
}

Target read_target(const Json& json) {
  const auto context = json.at("context").get<std::string>();
  return {resolve_owner(json.at("session"), optional_text(json.at("child"))),
          parse_backend(json.at("backend").get<std::string>(), context, context)};
}

Record read_record(const Json& json) {
  if (const std::uint64_t format = count_at(json, "format"); format != record_format) {
    throw RecordError("it has format " + std::to_string(format) +
                          ", and this version of Holdfast reads format 1",
                      format < record_format);
  }
  Record record{.target = read_target(json),
                .cells = {count_at(json, "cells")},
                .cell_id = json.at("cell_id"),
                .busy_until = time_at(json, "busy_until_ms"),
                .last_used = time_at(json, "last_used_ms"),
                .news = {.reset = json.at("untold_reset")},
                .closed = json.at("closed")};
  if (const Json& kernel = json.at("kernel"); !kernel.is_null()) {
    record.kernel = read_kernel(kernel);
  }
  if (const CellNumber pending{count_at(json, "pending")}; pending != CellNumber{}) {
    record.pending = pending;
  }
  if (const Json& loss = json.at("untold_loss"); !loss.is_null()) {
    record.news.loss = {cause_named(loss.at("cause").get<std::string>()).value_or(Cause::unknown),
                        loss.at("note")};
  }
  for (const Json& handle : json.at("retired")) {
    record.retired.push_back(read_handle(handle));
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
      .raw("retired",
           json_array(record.retired,
                      [](const KernelHandle& handle) { return handle_json(handle).finish(); }))
      .flag("closed", record.closed)
      .finish();
}

Record parse_record(std::string_view text) {
  if (nests_deeper_than(text, limits::json_depth)) {
    throw RecordError("it nests too deeply", true);
  }
  try {
    return read_record(Json::parse(text));
  } catch (const Json::parse_error& error) {
    throw RecordError("it is not valid JSON at byte " + std::to_string(error.byte), true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw RecordError(std::string(message.substr(message.find(' ') + 1)), true);
  } catch (const UsageError& error) {
    throw RecordError(error.what(), true);
  }
}

} // namespace holdfast
