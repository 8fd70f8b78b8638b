#pragma once

#include <optional>
#include <string_view>

namespace holdfast {

/// The seconds in a time as people write it: `90`, `90s`, `1.5h`, `5 min`, `1h30m` or `1:30:00`.
/// Empty for anything else, including what could be read in two ways: `1h30`, `1:30` and `5M`.
std::optional<double> parse_seconds(std::string_view text);

} // namespace holdfast
