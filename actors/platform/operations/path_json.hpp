#pragma once

#include "protocol/base/json_view.hpp"

// A path need not be UTF-8, but JSON must be. As in Python's `os.fsdecode`, a stray byte is written
// as a lone surrogate from U+DC80 to U+DCFF.
namespace holdfast {

std::string path_to_json(std::string_view path);

/// The bytes of a JSON string. Empty if it holds another lone surrogate.
std::optional<std::string> path_from_json(JsonView string);

} // namespace holdfast
