#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace holdfast {

void append_base64(std::string& out, std::string_view bytes);

/// Empty unless `text` is padded base64 and nothing else.
std::optional<std::string> decode_base64(std::string_view text);

} // namespace holdfast
