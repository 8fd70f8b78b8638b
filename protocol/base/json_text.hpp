#pragma once

#include <string>
#include <string_view>

// JSON as text, for code that needs no tree, and for tool data, which a tree would alter.
namespace holdfast {

bool is_utf8(std::string_view text);

/// `text` as a JSON string.
std::string json_string(std::string_view text);

/// Whether arrays and objects in `json` nest deeper than `limit`. Check before parsing.
bool nests_deeper_than(std::string_view json, std::size_t limit);

/// The JSON object `object` with one more member, whose value is the valid JSON `json` as it is.
std::string with_member(std::string object, std::string_view key, std::string_view json);

/// The members of two JSON objects, neither of them empty, as one object.
std::string join_objects(std::string first, std::string_view second);

/// Joins the JSON texts that `write` returns for each item into an array.
template <class Range, class Write> std::string json_array(const Range& items, Write write) {
  std::string out = "[";
  for (const auto& item : items) {
    out.append(out.size() > 1 ? "," : "").append(write(item));
  }
  return std::move(out) + ']';
}

} // namespace holdfast
