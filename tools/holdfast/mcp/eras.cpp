#include "tools/holdfast/mcp/eras.hpp"

#include "protocol/settings/wording.hpp"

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

std::string server_info() {
  return JsonObject().text("name", "holdfast").text("version", HOLDFAST_VERSION).finish();
}

JsonObject introduction() {
  JsonObject result;
  result.raw("capabilities", R"({"tools":{}})")
      .text("instructions", "execute_code runs Python in a kernel whose state persists between "
                            "calls. Follow a long cell with wait_for_cell or interrupt_cell.");
  return result;
}

} // namespace

std::optional<Era> era_of(const Params& params, const RpcReply& reply) {
  const auto meta = params.value("_meta");
  const auto version = (meta ? Params(*meta, "_meta") : Params())
                           .read("io.modelcontextprotocol/protocolVersion", &InputField::word);
  if (!version || has_handshake(*version)) {
    return Era::handshake;
  }
  if (*version == versions.front()) {
    return Era::stateless;
  }
  reply.error(RpcCode::unsupported_version, "unsupported protocol version " + in_quotes(*version),
              JsonObject()
                  .raw("supported", json_array(versions, json_string))
                  .text("requested", *version)
                  .finish());
  return std::nullopt;
}

std::string finish_result(JsonObject result, Era era) {
  if (era == Era::stateless) {
    result.text("resultType", "complete")
        .raw("_meta",
             JsonObject().raw("io.modelcontextprotocol/serverInfo", server_info()).finish());
  }
  return result.finish();
}

std::string finish_listing(JsonObject result, Era era) {
  if (era == Era::stateless) {
    // The next server may have another config.
    result.count("ttlMs", 0).text("cacheScope", "private");
  }
  return finish_result(std::move(result), era);
}

void answer_initialize(const Params& params, const RpcReply& reply) {
  const std::string asked = params.read("protocolVersion", &InputField::text).value_or("");
  reply.result(introduction()
                   .text("protocolVersion", has_handshake(asked) ? asked : handshake_versions[0])
                   .raw("serverInfo", server_info())
                   .finish());
}

void answer_discover(const Params& params, const RpcReply& reply) {
  if (era_of(params, reply)) {
    JsonObject result = introduction();
    result.raw("supportedVersions", json_array(versions, json_string));
    reply.result(finish_listing(std::move(result), Era::stateless));
  }
}

} // namespace holdfast::cli
