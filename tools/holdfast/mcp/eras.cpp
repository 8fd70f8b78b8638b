#include "tools/holdfast/mcp/eras.hpp"

#include "protocol/base/json_tree.hpp"
#include "protocol/schema/wording.hpp"

#include <algorithm>
#include <array>

namespace holdfast::cli {
namespace {

/// Newest first. All but the first belong to the handshake era.
constexpr auto versions = std::to_array<std::string_view>(
    {"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"});
constexpr auto handshake_versions = std::span(versions).subspan<1>();

bool has_handshake(std::string_view version) {
  return std::ranges::find(handshake_versions, version) != handshake_versions.end();
}

Json server_info() {
  return {{"name", "holdfast"}, {"version", HOLDFAST_VERSION}};
}

Json introduction() {
  return {{"capabilities", {{"tools", Json::object()}}},
          {"instructions",
           "execute_code runs Python in a kernel whose state persists between "
           "calls. Follow a long cell with wait_for_cell or interrupt_cell. "
           "All conversations share its default session; new_session gives one its own."}};
}

} // namespace

std::optional<Era> era_of(const Params& params, const RpcReply& reply) {
  const auto meta = params.value("_meta");
  const Params fields = meta ? Params(*meta, "_meta") : Params();
  const auto version = fields.read("io.modelcontextprotocol/protocolVersion", &InputField::word);
  if (!version || has_handshake(*version)) {
    return Era::handshake;
  }
  if (*version == versions.front()) {
    // Nothing here depends on them, but that revision has servers refuse a request without.
    static_cast<void>(fields.required("io.modelcontextprotocol/clientCapabilities"));
    return Era::stateless;
  }
  reply.error(RpcCode::unsupported_version, "unsupported protocol version " + in_quotes(*version),
              json_text({{"supported", versions}, {"requested", *version}}));
  return std::nullopt;
}

std::string finish_result(Json result, Era era) {
  if (era == Era::stateless) {
    result["resultType"] = "complete";
    result["_meta"]["io.modelcontextprotocol/serverInfo"] = server_info();
  }
  return json_text(result);
}

std::string finish_listing(Json result, Era era) {
  if (era == Era::stateless) {
    // The next server may have another config.
    result["ttlMs"] = 0;
    result["cacheScope"] = "private";
  }
  return finish_result(std::move(result), era);
}

void answer_initialize(const Params& params, const RpcReply& reply) {
  const std::string asked = params.read("protocolVersion", &InputField::text).value_or("");
  Json result = introduction();
  result["protocolVersion"] = has_handshake(asked) ? asked : handshake_versions[0];
  result["serverInfo"] = server_info();
  reply.result(json_text(result));
}

void answer_discover(const Params& params, const RpcReply& reply) {
  if (era_of(params, reply)) {
    Json result = introduction();
    result["supportedVersions"] = versions;
    reply.result(finish_listing(std::move(result), Era::stateless));
  }
}

} // namespace holdfast::cli
