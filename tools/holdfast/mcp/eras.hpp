#pragma once

#include "tools/holdfast/rpc/rpc_peer.hpp"

#include <nlohmann/json_fwd.hpp>

/// What differs between MCP's revisions. Each request tells its own era, so nothing is remembered.
namespace holdfast::cli {

enum class Era {
  /// Up to 2025-11-25: the client opens with `initialize`.
  handshake,
  /// From 2026-07-28: every request names its version.
  stateless,
};

/// For a version that is not spoken here, answers with the error and returns nothing.
std::optional<Era> era_of(const Params& params, const RpcReply& reply);

/// A result, with the members that its era adds.
std::string finish_result(nlohmann::ordered_json result, Era era);
/// The same for one that a client could cache.
std::string finish_listing(nlohmann::ordered_json result, Era era);

void answer_initialize(const Params& params, const RpcReply& reply);
void answer_discover(const Params& params, const RpcReply& reply);

} // namespace holdfast::cli
