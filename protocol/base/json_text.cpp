#include "protocol/base/json_text.hpp"

#include "protocol/base/json_tree.hpp"

#include <algorithm>

namespace holdfast {
namespace {

struct Utf8Lead {
  std::size_t continuation_bytes;
  // The range of the second byte rules out overlong forms and surrogates.
  unsigned char lowest_second;
  unsigned char highest_second;
};

Utf8Lead describe_lead(unsigned char lead) {
  if (lead >= 0xC2 && lead <= 0xDF) {
    return {1, 0x80, 0xBF};
  }
  if (lead == 0xE0) {
    return {2, 0xA0, 0xBF};
  }
  if (lead == 0xED) {
    return {2, 0x80, 0x9F};
  }
  if (lead >= 0xE1 && lead <= 0xEF) {
    return {2, 0x80, 0xBF};
  }
  if (lead == 0xF0) {
    return {3, 0x90, 0xBF};
  }
  if (lead >= 0xF1 && lead <= 0xF4) {
    return {3, 0x80, static_cast<unsigned char>(lead == 0xF4 ? 0x8F : 0xBF)};
  }
  return {0, 0, 0};
}

} // namespace

bool is_utf8(std::string_view text) {
  std::size_t at = 0;
  while (at < text.size()) {
    const auto byte = static_cast<unsigned char>(text[at++]);
    if (byte < 0x80) {
      continue;
    }
    const Utf8Lead lead = describe_lead(byte);
    if (lead.continuation_bytes == 0 || text.size() - at < lead.continuation_bytes) {
      return false;
    }
    for (std::size_t i = 0; i < lead.continuation_bytes; ++i) {
      const auto next = static_cast<unsigned char>(text[at++]);
      if (next < (i == 0 ? lead.lowest_second : 0x80) ||
          next > (i == 0 ? lead.highest_second : 0xBF)) {
        return false;
      }
    }
  }
  return true;
}

std::string json_string(std::string_view text) {
  return json_text(text);
}

bool nests_deeper_than(std::string_view json, std::size_t limit) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char letter = json[at];
    if (in_string) {
      at += letter == '\\' ? 1 : 0;
      in_string = letter != '"';
    } else if (letter == '"') {
      in_string = true;
    } else if (letter == '[' || letter == '{') {
      if (++depth > limit) {
        return true;
      }
    } else if ((letter == ']' || letter == '}') && depth > 0) {
      --depth;
    }
  }
  return false;
}

std::string with_member(std::string object, std::string_view key, std::string_view json) {
  const auto is_plain = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  object.pop_back();
  // The closing brace must not be what doubles the buffer of a long value.
  object.reserve(object.size() + key.size() + json.size() + 8);
  object += object.size() > 1 ? "," : "";
  object += std::ranges::all_of(key, is_plain) ? '"' + std::string(key) + '"' : json_string(key);
  object.append(":").append(json).append("}");
  return object;
}

std::string join_objects(std::string first, std::string_view second) {
  first.back() = ',';
  first += second.substr(1);
  return first;
}

} // namespace holdfast
