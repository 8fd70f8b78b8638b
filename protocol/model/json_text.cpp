#include "protocol/model/json_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <functional>
#include <numeric>

namespace holdfast {
namespace {

constexpr std::size_t usual_object_bytes = 500;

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

template <class Number> void append_number(std::string& out, Number value) {
  std::array<char, 32> digits{};
  const auto written = std::to_chars(digits.begin(), digits.end(), value);
  out.append(digits.data(), static_cast<std::size_t>(written.ptr - digits.data()));
}

/// Looks at eight bytes at once for a control character, a quote or a backslash.
bool word_may_be_special(const char* bytes) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  const auto has_byte_below = [](std::uint64_t eight, std::uint64_t bound) {
    return (eight - ones * bound) & ~eight & (ones * 0x80);
  };
  return (has_byte_below(word, 0x20) | has_byte_below(word ^ (ones * '"'), 1) |
          has_byte_below(word ^ (ones * '\\'), 1)) != 0;
}

void append_escape(std::string& out, unsigned char byte) {
  constexpr std::string_view hex = "0123456789abcdef";
  out += '\\';
  if (byte == '"' || byte == '\\') {
    out += static_cast<char>(byte);
  } else if (byte == '\n') {
    out += 'n';
  } else if (byte == '\t') {
    out += 't';
  } else {
    out += "u00";
    out += hex[byte >> 4U];
    out += hex[byte & 15U];
  }
}

} // namespace

bool is_utf8(std::string_view text) {
  // Without an early exit, so that the compiler can do it in bulk.
  if (std::accumulate(text.begin(), text.end(), char{}, std::bit_or<char>{}) >> 7U == 0) {
    return true;
  }
  for (std::size_t at = 0; at < text.size();) {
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

std::size_t plain_json_prefix(std::string_view text) {
  static constexpr auto special = [] {
    std::array<bool, 256> table{};
    std::fill_n(table.begin(), 0x20, true);
    table['"'] = table['\\'] = true;
    return table;
  }();
  const auto is_special = [](char letter) { return special[static_cast<unsigned char>(letter)]; };
  const char* at = text.data();
  const char* const end = at + text.size();
  for (; end - at >= 8 && !word_may_be_special(at); at += 8) {
  }
  while (at != end && !is_special(*at)) {
    ++at;
  }
  return static_cast<std::size_t>(at - text.data());
}

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  for (std::size_t plain = 0; (plain = plain_json_prefix(text)) < text.size();) {
    out.append(text.data(), plain);
    append_escape(out, static_cast<unsigned char>(text[plain]));
    text.remove_prefix(plain + 1);
  }
  out.append(text) += '"';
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

void JsonObject::begin(std::string_view key) {
  const char separator = out_.empty() ? '{' : ',';
  if (out_.empty()) {
    out_.reserve(usual_object_bytes);
  }
  std::array<char, 32> head{separator, '"'};
  if (key.size() > head.size() - 4 || plain_json_prefix(key) < key.size()) {
    append_json_string(out_ += separator, key);
    out_ += ':';
    return;
  }
  // One append in place of five, which is most of the cost of a small object.
  char* end = std::copy(key.begin(), key.end(), head.begin() + 2);
  *end++ = '"';
  *end++ = ':';
  out_.append(head.data(), static_cast<std::size_t>(end - head.data()));
}

JsonObject& JsonObject::text(std::string_view key, std::string_view value) {
  begin(key);
  append_json_string(out_, value);
  return *this;
}

JsonObject& JsonObject::text_or_null(std::string_view key,
                                     const std::optional<std::string>& value) {
  return value ? text(key, *value) : raw(key, "null");
}

JsonObject& JsonObject::flag(std::string_view key, bool value) {
  return raw(key, value ? "true" : "false");
}

JsonObject& JsonObject::count(std::string_view key, std::uint64_t value) {
  begin(key);
  append_number(out_, value);
  return *this;
}

JsonObject& JsonObject::number(std::string_view key, double value) {
  begin(key);
  append_number(out_, value);
  return *this;
}

JsonObject& JsonObject::seconds(std::string_view key, Duration value) {
  return number(key, to_seconds(value));
}

JsonObject& JsonObject::raw(std::string_view key, std::string_view json) {
  begin(key);
  out_ += json;
  return *this;
}

std::string JsonObject::finish() {
  out_ += out_.empty() ? "{}" : "}";
  return std::move(out_);
}

} // namespace holdfast
