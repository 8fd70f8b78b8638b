#include "tools/holdfast/rpc/params.hpp"

#include "protocol/schema/owner.hpp"
#include "protocol/schema/request_reader.hpp"
#include "protocol/schema/wording.hpp"

#include <algorithm>

namespace holdfast::cli {

Params::Params(JsonView value, const std::string& name) : prefix_(name + ".") {
  if (value.kind() != JsonView::Kind::object) {
    json_field(name, value).refuse("an object");
  }
  members_ = value.members();
}

void Params::allow_only(std::span<const std::string_view> known) const {
  for (const auto& [key, value] : members_) {
    if (std::ranges::find(known, key) == known.end()) {
      throw UsageError("unknown parameter " + in_quotes(name_of(key)) + did_you_mean(key, known));
    }
  }
}

std::optional<JsonView> Params::find(std::string_view key) const {
  const auto found =
      std::find_if(members_.rbegin(), members_.rend(),
                   [&](const JsonView::Member& member) { return member.first == key; });
  return found == members_.rend() ? std::nullopt : std::optional(found->second);
}

std::optional<JsonView> Params::value(std::string_view key) const {
  const auto found = find(key);
  return found && found->kind() != JsonView::Kind::null ? found : std::nullopt;
}

std::optional<InputField> Params::optional(std::string_view key) const {
  const auto found = value(key);
  if (!found) {
    return std::nullopt;
  }
  return json_field(name_of(key), *found);
}

InputField Params::required(std::string_view key) const {
  auto field = optional(key);
  if (!field) {
    throw UsageError(in_quotes(name_of(key)) + " is required");
  }
  return std::move(*field);
}

} // namespace holdfast::cli
