#pragma once

#include <string_view>

namespace holdfast::fuzz {

/// Requires that `JsonView` accepts what nlohmann-json accepts, and reads the same values.
void check_json(std::string_view text);

/// As nlohmann-json sees it.
bool is_json(std::string_view text);

} // namespace holdfast::fuzz
