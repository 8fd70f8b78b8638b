#pragma once

#include "protocol/model/json_view.hpp"
#include "protocol/model/time.hpp"

#include <optional>

namespace holdfast {

/// Reads one of Holdfast's own JSON objects by key, from text that must outlive it. Null counts as
/// absent. Everything throws `JsonError` for a value that is missing or of the wrong kind.
class JsonFields {
public:
  explicit JsonFields(std::string_view text) : members_(JsonView::parse_object(text)) {}

  [[nodiscard]] std::optional<JsonView> find(std::string_view key, JsonView::Kind kind) const;
  [[nodiscard]] JsonView at(std::string_view key, JsonView::Kind kind) const;

  /// Always valid UTF-8.
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] std::optional<std::string> optional_text(std::string_view key) const;
  static std::string text_of(JsonView value);

  [[nodiscard]] bool flag(std::string_view key) const {
    return at(key, JsonView::Kind::boolean).boolean();
  }
  /// At most 2^53, so that it can be added to.
  [[nodiscard]] std::uint64_t count(std::string_view key) const;
  /// Brought within 0 and `limits::longest_time`.
  [[nodiscard]] std::optional<Duration> seconds(std::string_view key) const;
  [[nodiscard]] std::optional<JsonFields> object(std::string_view key) const;
  /// Empty if absent.
  [[nodiscard]] std::vector<JsonView> list(std::string_view key) const;

private:
  std::vector<JsonView::RawMember> members_;
};

} // namespace holdfast
