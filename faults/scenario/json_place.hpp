#pragma once

#include "protocol/base/json_tree.hpp"
#include "protocol/schema/input_field.hpp"

#include <initializer_list>

namespace holdfast::faults {

/// Checks the size, nesting, syntax and that no key repeats. Throws `UsageError` with the line.
Json parse_user_json(std::string_view text);

/// A value in a user's file, with its path, such as `steps[2].during[0]`. Every error is a
/// `UsageError` that begins with that path.
class JsonPlace {
public:
  JsonPlace(const Json& value, std::string path) : value_(value), path_(std::move(path)) {}

  [[nodiscard]] const Json& value() const { return value_; }
  [[nodiscard]] InputField field() const;

  /// Throws unless this is an object with no other keys than these.
  void allow_keys(std::span<const std::string_view> known) const;
  void allow_keys(std::initializer_list<std::string_view> known) const {
    allow_keys({known.begin(), known.size()});
  }
  /// Which one of `names` is a key here. `what` is for messages: "step".
  [[nodiscard]] std::size_t one_key_of(std::span<const std::string_view> names,
                                       std::string_view what) const;
  /// Which of `names` this string is.
  [[nodiscard]] std::size_t one_of(std::span<const std::string_view> names,
                                   std::string_view what) const;

  [[nodiscard]] std::optional<JsonPlace> find(std::string_view key) const;
  [[nodiscard]] JsonPlace at(std::string_view key) const;
  [[nodiscard]] std::vector<JsonPlace> items(std::size_t most) const;
  [[nodiscard]] std::size_t count(std::size_t least, std::size_t most) const;

  [[noreturn]] void fail(const std::string& problem) const;

private:
  void need_object() const;

  const Json& value_;
  std::string path_;
};

} // namespace holdfast::faults
