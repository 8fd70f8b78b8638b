#include "protocol/schema/session_info.hpp"

#include "protocol/base/json_tree.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/answer_json.hpp"
#include "protocol/text/captured_text.hpp"

namespace holdfast {

Json json_of(const SessionInfo& info) {
  const auto clean = [](std::string_view text) { return clean_text(text, {}, 8 * limits::kib); };
  if (!info.problem.empty()) {
    return {{"session", nullptr},
            {"child", nullptr},
            {"backend", nullptr},
            {"state", info.state},
            {"problem", clean(info.problem)}};
  }
  Json json = json_object();
  json["session"] = info.target.owner.session;
  json["child"] = json_or_null(info.target.owner.child);
  json["backend"] = clean(info.target.backend.uri);
  json["state"] = info.state;
  json["execution_count"] = info.execution_count;
  json["last_used"] =
      json_number(std::chrono::duration<double>(info.last_used.time_since_epoch()).count());
  if (!info.directory.empty()) {
    json["pid"] = info.pid;
    json["python_version"] = clean(info.python_version);
    json["directory"] = clean(info.directory);
  }
  if (info.state == "elsewhere" && !info.target.backend.context.empty()) {
    json["machine"] = clean(info.target.backend.context);
  }
  if (info.cause) {
    json["cause"] = name_of(*info.cause);
  }
  return json;
}

std::string to_json(const SessionInfo& info) {
  return json_text(json_of(info));
}

} // namespace holdfast
