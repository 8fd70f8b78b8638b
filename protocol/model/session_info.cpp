#include "protocol/model/session_info.hpp"

#include "protocol/model/json_text.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/text/captured_text.hpp"

namespace holdfast {

std::string to_json(const SessionInfo& info) {
  const auto clean = [](std::string_view text) { return clean_text(text, {}, 8 * limits::kib); };
  JsonObject json;
  if (!info.problem.empty()) {
    return json.raw("session", "null")
        .raw("child", "null")
        .raw("backend", "null")
        .text("state", info.state)
        .text("problem", clean(info.problem))
        .finish();
  }
  json.text("session", info.target.owner.session)
      .text_or_null("child", info.target.owner.child)
      .text("backend", clean(info.target.backend.uri))
      .text("state", info.state)
      .count("execution_count", info.execution_count)
      .number("last_used",
              std::chrono::duration<double>(info.last_used.time_since_epoch()).count());
  if (!info.directory.empty()) {
    json.count("pid", info.pid)
        .text("python_version", clean(info.python_version))
        .text("directory", clean(info.directory));
  }
  if (info.cause) {
    json.text("cause", name_of(*info.cause));
  }
  return json.finish();
}

} // namespace holdfast
