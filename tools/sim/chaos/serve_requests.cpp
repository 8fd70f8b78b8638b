#include "tools/sim/chaos/serve_requests.hpp"

#include "tools/holdfast/rpc/params.hpp"

#include <array>

namespace holdfast::sim::chaos {
namespace {

using Kind = JsonView::Kind;

constexpr std::string_view invalid_params = "-32602";

/// The values of the members of that name and kind. A key may be repeated.
std::vector<JsonView> members_named(JsonView object, std::string_view name, Kind kind) {
  std::vector<JsonView> found;
  if (object.kind() == Kind::object) {
    for (const auto& [key, value] : object.members()) {
      if (key == name && value.kind() == kind) {
        found.push_back(value);
      }
    }
  }
  return found;
}

std::string redirected(std::string_view line, JsonView message, ThrowawayTarget& target) {
  std::string out;
  const char* copied = line.data();
  const auto replace = [&](JsonView value, std::string_view json) {
    out.append(copied, value.raw().data()).append(json);
    copied = value.raw().data() + value.raw().size();
  };
  for (const JsonView request :
       message.kind() == Kind::array ? message.items() : std::vector{message}) {
    for (const JsonView params : members_named(request, "params", Kind::object)) {
      for (const auto& [key, value] : params.members()) {
        if (key == "backend" && value.kind() == Kind::string) {
          replace(value, "null");
        } else if (key == "python" && value.kind() == Kind::string && !value.string().empty()) {
          replace(value, json_string(target.interpreter(value.string())));
        }
      }
    }
  }
  return out.append(copied, line.data() + line.size());
}

void inject(const cli::Params& request, BackendKind target, Striker& striker) {
  const auto given = request.value("params");
  if (given && given->kind() != Kind::object) {
    request.required("params").refuse("an object");
  }
  const cli::Params params = given ? cli::Params(given->members()) : cli::Params();
  params.allow_only(std::array<std::string_view, 4>{"fault", "session", "child", "for"});
  const auto fault = read_fault(params.required("fault").word(), params.optional("for"), target);
  std::optional<std::string> owner;
  if (params.value("session") || params.value("child")) {
    const auto child = params.read("child", &InputField::text);
    owner = resolve_owner(params.required("session").text(), child).name();
  }
  striker.inject(fault, owner);
}

std::string answer_to_inject(const cli::Params& request, BackendKind target, Striker& striker) {
  std::string outcome = R"("result":{})";
  const auto refuse = [&](const std::exception& error) {
    outcome = R"("error":{"code":)" + std::string(invalid_params) + R"(,"message":)" +
              json_string(error.what()) + '}';
  };
  try {
    inject(request, target, striker);
  } catch (const UsageError& error) {
    refuse(error);
  } catch (const rigs::Unavailable& error) {
    refuse(error);
  }
  const auto id = request.find("id");
  return id ? R"({"jsonrpc":"2.0","id":)" + std::string(id->raw()) + ',' + outcome + "}\n" : "";
}

} // namespace

Routed route_request(std::string_view line, ThrowawayTarget& target, Striker& striker) {
  try {
    const JsonView message = JsonView::parse(line);
    const auto methods = members_named(message, "method", Kind::string);
    if (!methods.empty() && methods.back().string() == "inject") {
      return {.answer = answer_to_inject(cli::Params(message.members()), target.kind(), striker)};
    }
    return {.for_host = redirected(line, message, target)};
  } catch (const JsonError&) {
    // The host has the same parser, so it runs nothing of this line, and says what is wrong.
    return {.for_host = std::string(line)};
  }
}

} // namespace holdfast::sim::chaos
