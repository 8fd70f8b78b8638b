#pragma once

#include "protocol/schema/input_field.hpp"

#include <optional>

namespace holdfast::cli {

/// The credentials in an MCP server's `env`, which no result may carry to a cell.
class Credentials {
public:
  explicit Credentials(const InputField::Table& env);

  /// The name of a variable whose value is in `text`.
  [[nodiscard]] std::optional<std::string> found_in(std::string_view text) const;

private:
  std::map<std::string, std::vector<std::string>> spellings_;
};

} // namespace holdfast::cli
