#include "tools/holdfast/tool_servers/credentials.hpp"

#include "protocol/text/secret_names.hpp"
#include "protocol/text/spellings.hpp"

#include <algorithm>

namespace holdfast::cli {
namespace {

/// A shorter one, such as the password `postgres`, is also found in ordinary data.
constexpr std::size_t shortest_credential = 12;

} // namespace

Credentials::Credentials(const InputField::Table& env) {
  for (const auto& [name, value] : env) {
    // `GOOGLE_APPLICATION_CREDENTIALS` and its like hold a file's path.
    if (naming_of(name) >= Naming::ambiguous && value.size() >= shortest_credential &&
        !value.starts_with('/')) {
      spellings_[name] = spellings_of({value});
    }
  }
}

std::optional<std::string> Credentials::found_in(std::string_view text) const {
  const auto is_there = [&](const std::string& spelling) {
    return text.find(spelling) != std::string_view::npos;
  };
  for (const auto& [name, spellings] : spellings_) {
    if (std::ranges::any_of(spellings, is_there)) {
      return name;
    }
  }
  return std::nullopt;
}

} // namespace holdfast::cli
