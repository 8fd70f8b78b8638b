#include "protocol/schema/owner.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/base/limits.hpp"

namespace holdfast {
namespace {

void check_id(const std::string& field, const std::string& id) {
  if (id.empty()) {
    throw UsageError("'" + field + "' must not be empty");
  }
  if (id.size() > limits::id_bytes) {
    throw UsageError("'" + field + "' is longer than " + std::to_string(limits::id_bytes) +
                     " bytes");
  }
  if (!is_utf8(id)) {
    throw UsageError("'" + field + "' is not valid UTF-8");
  }
}

} // namespace

std::string Owner::name() const {
  return child ? session + "::child::" + *child : session;
}

bool Owner::covers(const Owner& other) const {
  return child ? *this == other : session == other.session;
}

Owner resolve_owner(std::string session, std::optional<std::string> child) {
  check_id("session", session);
  if (child) {
    check_id("child", *child);
  }
  return {std::move(session), std::move(child)};
}

} // namespace holdfast
