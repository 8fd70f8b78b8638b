#pragma once

#include "protocol/base/time.hpp"

#include <nlohmann/json.hpp>

#include <optional>

// For writing Holdfast's own JSON. nlohmann's header is slow to compile, so only .cpp files include
// this one.
namespace holdfast {

/// Keeps keys in the order in which they were set.
using Json = nlohmann::ordered_json;

/// An empty object with room for `members`. One that outgrows its room copies all that it holds.
Json json_object(std::size_t members = 16);

/// A whole number is written without a fraction: `300`, not `300.0`.
Json json_number(double number);
Json json_seconds(Duration time);
Json json_or_null(const std::optional<std::string>& text);

/// On one line. A byte that is not UTF-8 becomes U+FFFD.
std::string json_text(const Json& json);

} // namespace holdfast
