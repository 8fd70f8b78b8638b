#pragma once

#include "protocol/model/json_text.hpp"
#include "protocol/model/session_info.hpp"

namespace holdfast::cli {

/// What both the `sessions` method and `holdfast sessions --json` answer.
inline std::string sessions_answer(const std::vector<SessionInfo>& sessions) {
  const auto write = [](const SessionInfo& info) { return to_json(info); };
  return JsonObject().raw("sessions", json_array(sessions, write)).finish();
}

} // namespace holdfast::cli
