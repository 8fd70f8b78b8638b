#pragma once

#include "protocol/base/json_view.hpp"
#include "protocol/schema/input_field.hpp"

#include <functional>
#include <optional>

namespace holdfast::cli {

/// The members of a JSON object that a caller sent, valid as long as its text. What throws, throws
/// a `UsageError` that names the field.
class Params {
public:
  Params() = default;
  /// `name` is what errors call the object: `tools[2]`. Throws if `value` is not an object.
  Params(JsonView value, const std::string& name);
  /// For the top level, whose fields go by their bare names.
  explicit Params(std::vector<JsonView::Member> members) : members_(std::move(members)) {}

  /// Throws for a member that is not among `known`.
  void allow_only(std::span<const std::string_view> known) const;

  /// What errors call the member.
  [[nodiscard]] std::string name_of(std::string_view key) const {
    return prefix_ + std::string(key);
  }

  /// The last member of that name, even if it is null.
  [[nodiscard]] std::optional<JsonView> find(std::string_view key) const;
  /// In the rest, null is the same as absent.
  [[nodiscard]] std::optional<JsonView> value(std::string_view key) const;
  [[nodiscard]] std::optional<InputField> optional(std::string_view key) const;
  [[nodiscard]] InputField required(std::string_view key) const;

  /// What `reader` makes of the field, if that is there.
  template <class Reader> [[nodiscard]] auto read(std::string_view key, Reader reader) const {
    const auto field = optional(key);
    return field ? std::optional(std::invoke(reader, *field)) : std::nullopt;
  }

private:
  std::vector<JsonView::Member> members_;
  std::string prefix_;
};

} // namespace holdfast::cli
