#pragma once

#include "protocol/schema/session_info.hpp"

namespace holdfast::cli {

/// What both the `sessions` method and `holdfast sessions --json` answer.
std::string sessions_answer(const std::vector<SessionInfo>& sessions);

} // namespace holdfast::cli
