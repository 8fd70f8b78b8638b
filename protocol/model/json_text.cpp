#include "protocol/model/json_text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <utility>

namespace holdfast {
namespace {

constexpr std::size_t usual_object_bytes = 500;
constexpr std::size_t number_bytes = 32;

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

constexpr auto needs_escape = [] {
  std::array<bool, 256> table{};
  std::fill_n(table.begin(), 0x20, true);
  table['"'] = table['\\'] = true;
  return table;
}();

constexpr std::uint64_t ones = 0x0101010101010101;
constexpr std::uint64_t high_bits = ones * 0x80;

std::uint64_t word_at(const char* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

/// Looks at eight bytes at once. The lowest bit set marks the first that needs an escape.
std::uint64_t find_escapes(std::uint64_t word) {
  const auto bytes_below = [](std::uint64_t eight, std::uint64_t bound) {
    return (eight - ones * bound) & ~eight & high_bits;
  };
  return bytes_below(word, 0x20) | bytes_below(word ^ (ones * '"'), 1) |
         bytes_below(word ^ (ones * '\\'), 1);
}

/// Copies `text`, and says whether it needs no escape. Most texts are a word or two, so the last
/// piece overlaps the one before instead of going byte by byte.
bool copy_plain(std::string_view text, char* place) {
  const std::size_t size = text.size();
  const auto copy = [&](std::size_t at, auto word) -> std::uint64_t {
    std::memcpy(&word, text.data() + at, sizeof word);
    std::memcpy(place + at, &word, sizeof word);
    return word;
  };
  if (size < 4) {
    std::ranges::copy(text, place);
    return plain_json_prefix(text) == size;
  }
  if (size < 8) {
    return find_escapes(copy(0, std::uint32_t{}) << 32U | copy(size - 4, std::uint32_t{})) == 0;
  }
  std::uint64_t found = find_escapes(copy(size - 8, std::uint64_t{}));
  for (std::size_t at = 0; found == 0 && at + 8 < size; at += 8) {
    found = find_escapes(copy(at, std::uint64_t{}));
  }
  return found == 0;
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
  std::size_t at = 0;
  while (text.size() - at >= 8 && (word_at(text.data() + at) & high_bits) == 0) {
    at += 8;
  }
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

std::size_t plain_json_prefix(std::string_view text) {
  std::size_t at = 0;
  for (; std::endian::native == std::endian::little && text.size() - at >= 8; at += 8) {
    if (const std::uint64_t found = find_escapes(word_at(text.data() + at))) {
      return at + static_cast<std::size_t>(std::countr_zero(found)) / 8;
    }
  }
  while (at != text.size() && !needs_escape[static_cast<unsigned char>(text[at])]) {
    ++at;
  }
  return at;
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

inline char* JsonObject::room(std::size_t bytes) {
  if (out_.size() - used_ < bytes) {
    out_.resize(used_ + bytes + usual_object_bytes);
  }
  return out_.data() + used_;
}

void JsonObject::put_string(char before, std::string_view text) {
  char* place = room(text.size() + 3);
  *place++ = before;
  *place++ = '"';
  if (!copy_plain(text, place)) {
    out_.resize(used_ + 1);
    append_json_string(out_, text);
    used_ = out_.size();
    return;
  }
  place[text.size()] = '"';
  used_ += text.size() + 3;
}

void JsonObject::put_key(std::string_view key) {
  put_string(used_ == 0 ? '{' : ',', key);
}

template <class Number> JsonObject& JsonObject::put_number(std::string_view key, Number value) {
  put_key(key);
  char* const place = room(1 + number_bytes);
  *place = ':';
  used_ +=
      static_cast<std::size_t>(std::to_chars(place + 1, place + number_bytes, value).ptr - place);
  return *this;
}

JsonObject& JsonObject::text(std::string_view key, std::string_view value) {
  put_key(key);
  put_string(':', value);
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
  return put_number(key, value);
}

JsonObject& JsonObject::number(std::string_view key, double value) {
  return put_number(key, value);
}

JsonObject& JsonObject::seconds(std::string_view key, Duration value) {
  return number(key, to_seconds(value));
}

JsonObject& JsonObject::raw(std::string_view key, std::string_view json) {
  put_key(key);
  char* const place = room(1 + json.size());
  *place = ':';
  used_ += 1 + json.copy(place + 1, json.size());
  return *this;
}

std::string JsonObject::finish() {
  out_.resize(used_);
  out_ += std::exchange(used_, 0) == 0 ? "{}" : "}";
  return std::move(out_);
}

} // namespace holdfast
