#pragma once

#include "protocol/schema/result.hpp"
#include "protocol/schema/session_info.hpp"

#include <nlohmann/json_fwd.hpp>

// What callers are told, as trees, for front ends that put it inside a larger message.
namespace holdfast {

nlohmann::ordered_json json_of(const Result& result);
nlohmann::ordered_json json_of(const SessionInfo& info);

/// The reverse, for programs that talk to a host. Throws if `json` is not a result.
Result result_from(const nlohmann::ordered_json& json);

nlohmann::ordered_json json_of(const Restored& restored);
nlohmann::ordered_json json_of(const std::vector<LostName>& lost);

} // namespace holdfast
