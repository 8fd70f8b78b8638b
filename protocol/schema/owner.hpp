#pragma once

#include "protocol/base/usage_error.hpp"

#include <compare>
#include <optional>
#include <string>

namespace holdfast {

/// Whose kernel it is. Compared by its parts, so no id can pose as another's child.
struct Owner {
  std::string session;
  std::optional<std::string> child;

  /// `SESSION` or `SESSION::child::ID`. For people; never a key.
  [[nodiscard]] std::string name() const;
  /// Whether closing this owner closes `other`: itself or, for a session, one of its children.
  [[nodiscard]] bool covers(const Owner& other) const;

  friend auto operator<=>(const Owner&, const Owner&) = default;
};

/// The one resolver. Throws `UsageError` for an id that is empty, too long or not UTF-8.
Owner resolve_owner(std::string session, std::optional<std::string> child);

} // namespace holdfast
