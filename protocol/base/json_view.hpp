#pragma once

#include "protocol/base/json_text.hpp"

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace holdfast {

/// Says what is wrong with a JSON text, and at which byte.
class JsonError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// A checked JSON value that stays the text it was written as, which it does not own. It is for
/// tool data and the JSON-RPC messages that carry it: nlohmann-json would round big numbers, refuse
/// lone surrogates, and not say where in a line a value stands.
class JsonView {
public:
  enum class Kind { null, boolean, number, string, array, object };
  using Member = std::pair<std::string, JsonView>;

  /// Checks the syntax, the encoding and `limits::json_depth`. Throws `JsonError`.
  static JsonView parse(std::string_view text);

  /// What can be read of a broken object: its members up to the damage. The damaged one is null.
  static std::vector<Member> salvage(std::string_view text);

  [[nodiscard]] Kind kind() const;
  /// Without the white space around it.
  [[nodiscard]] std::string_view raw() const { return raw_; }

  // Each of the following needs a value of its kind.

  [[nodiscard]] bool boolean() const { return raw_ == "true"; }
  /// NaN if a `double` can't hold it.
  [[nodiscard]] double number() const;
  /// A lone surrogate becomes U+FFFD.
  [[nodiscard]] std::string string() const;
  /// Empty if it holds a lone surrogate.
  [[nodiscard]] std::optional<std::string> exact_string() const;
  /// The first `most` of them.
  [[nodiscard]] std::vector<JsonView> items(std::size_t most = SIZE_MAX) const;
  /// In the order written, repeated keys included.
  [[nodiscard]] std::vector<Member> members() const;

private:
  explicit JsonView(std::string_view raw) : raw_(raw) {}

  std::string_view raw_;
};

/// For messages: "a string", "an object".
std::string_view describe_kind(JsonView::Kind kind);

} // namespace holdfast
