#include "actors/platform/operations/path_json.hpp"

#include "protocol/base/serial.hpp"

#include <charconv>

namespace holdfast {
namespace {

constexpr std::size_t unicode_escape_bytes = 6;

/// What the `\uXXXX` at the start of `text` stands for, or 0.
unsigned escaped_unit(std::string_view text) {
  unsigned unit = 0;
  if (text.starts_with("\\u") && text.size() >= unicode_escape_bytes) {
    std::from_chars(text.data() + 2, text.data() + unicode_escape_bytes, unit, 16);
  }
  return unit;
}

/// The length of the longest start of `text` that is UTF-8.
std::size_t utf8_prefix_bytes(std::string_view text) {
  std::size_t valid = 0;
  for (std::size_t size = 1; size <= 4 && valid + size <= text.size(); ++size) {
    if (is_utf8(text.substr(valid, size))) {
      valid += std::exchange(size, 0);
    }
  }
  return valid;
}

} // namespace

std::string path_to_json(std::string_view path) {
  std::string json = "\"";
  while (!path.empty()) {
    const std::size_t valid = utf8_prefix_bytes(path);
    const std::string quoted = json_string(path.substr(0, valid));
    json.append(quoted, 1, quoted.size() - 2);
    if (valid < path.size()) {
      json += "\\udc" + to_hex(static_cast<unsigned char>(path[valid]), 2);
    }
    path.remove_prefix(std::min(path.size(), valid + 1));
  }
  return json + '"';
}

std::optional<std::string> path_from_json(JsonView string) {
  const std::string_view written = string.raw().substr(1, string.raw().size() - 2);
  std::string path;
  std::size_t decoded = 0;
  const auto decode_up_to = [&](std::size_t end) {
    const std::string quoted = '"' + std::string(written.substr(decoded, end - decoded)) + '"';
    const auto text = JsonView::parse(quoted).exact_string();
    path += text.value_or("");
    return text.has_value();
  };
  for (auto at = written.find('\\'); at != std::string_view::npos;
       at = written.find('\\', at + 2)) {
    const unsigned unit = escaped_unit(written.substr(at));
    if (unit >= 0xD800 && unit < 0xDC00) {
      // The second half of a pair is no stray byte.
      at += unicode_escape_bytes;
    } else if (unit >= 0xDC80 && unit <= 0xDCFF) {
      if (!decode_up_to(at)) {
        return std::nullopt;
      }
      path += static_cast<char>(unit & 0xFFU);
      decoded = at + unicode_escape_bytes;
    }
  }
  return decode_up_to(written.size()) ? std::optional(std::move(path)) : std::nullopt;
}

} // namespace holdfast
