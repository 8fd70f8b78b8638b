#pragma once

#include "protocol/base/json_view.hpp"
#include "protocol/base/time.hpp"

#include <nlohmann/json_fwd.hpp>

#include <memory>
#include <optional>

namespace holdfast {

/// Parses with nlohmann-json, but takes a lone surrogate for U+FFFD: Python writes one for each
/// byte of a path or a message that is not UTF-8. Throws `JsonError`.
nlohmann::json parse_json(std::string_view text);

/// A record or a document from the far side, whose values are checked as they are read. Null counts
/// as absent. Everything throws `JsonError` for a value that is missing or of the wrong kind.
class JsonFields {
public:
  explicit JsonFields(std::string_view text);

  [[nodiscard]] const nlohmann::json& tree() const { return *object_; }
  [[nodiscard]] bool has(std::string_view key) const { return find(key) != nullptr; }

  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] std::optional<std::string> optional_text(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key) const;
  /// At most 2^53, so that it can be added to.
  [[nodiscard]] std::uint64_t count(std::string_view key) const;
  /// Brought within 0 and `limits::longest_time`.
  [[nodiscard]] std::optional<Duration> seconds(std::string_view key) const;
  [[nodiscard]] std::optional<JsonFields> object(std::string_view key) const;
  /// These lists are empty if absent.
  [[nodiscard]] std::vector<JsonFields> objects(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;

private:
  JsonFields(const JsonFields& parent, const nlohmann::json& object)
      : object_(parent.object_, &object) {}

  [[nodiscard]] const nlohmann::json* find(std::string_view key) const;

  /// Shares in the whole tree.
  std::shared_ptr<const nlohmann::json> object_;
};

} // namespace holdfast
