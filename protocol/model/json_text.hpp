#pragma once

#include "protocol/model/time.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace holdfast {

bool is_utf8(std::string_view text);

/// How many bytes at the start of `text` stand for themselves in a JSON string.
std::size_t plain_json_prefix(std::string_view text);

/// Appends `text`, which must be UTF-8, as a JSON string.
void append_json_string(std::string& out, std::string_view text);

/// Whether arrays and objects in `json` nest deeper than `limit`. Check before parsing.
bool nests_deeper_than(std::string_view json, std::size_t limit);

/// Writes one JSON object straight into a string. On the path of every cell, where building a tree
/// first would cost more than the cell; it also lets JSON text pass through unaltered.
class JsonObject {
public:
  JsonObject& text(std::string_view key, std::string_view value);
  JsonObject& text_or_null(std::string_view key, const std::optional<std::string>& value);
  JsonObject& flag(std::string_view key, bool value);
  JsonObject& count(std::string_view key, std::uint64_t value);
  JsonObject& number(std::string_view key, double value);
  JsonObject& seconds(std::string_view key, Duration value);
  /// `json` must be valid JSON.
  JsonObject& raw(std::string_view key, std::string_view json);

  /// Closes the object and gives up the text.
  std::string finish();

private:
  /// Where the next `bytes` go.
  char* room(std::size_t bytes);
  void put_string(char before, std::string_view text);
  void put_key(std::string_view key);
  template <class Number> JsonObject& put_number(std::string_view key, Number value);

  /// Longer than the text so far, since many small appends cost more than all else here.
  std::string out_;
  std::size_t used_ = 0;
};

/// Joins what `write` returns for each item into a JSON array.
template <class Range, class Write> std::string json_array(const Range& items, Write write) {
  std::string out = "[";
  for (const auto& item : items) {
    if (out.size() > 1) {
      out += ',';
    }
    out += write(item);
  }
  out += ']';
  return out;
}

} // namespace holdfast
