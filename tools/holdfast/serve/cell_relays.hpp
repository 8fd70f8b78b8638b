#pragma once

#include "actors/platform/real_world.hpp"
#include "tools/holdfast/rpc/line_channel.hpp"
#include "tools/holdfast/rpc/rpc_peer.hpp"

/// What the server sends to its caller on behalf of a cell.
namespace holdfast::cli {

/// Makes `caller`, whose `on_result` must be set, send `output` notifications for the request with
/// this id. While the channel is congested the text is dropped, and a marker takes its place.
void relay_output(RpcPeer& peer, const LineChannel& channel, std::string request, Caller& caller);

/// Makes `caller` pass tool calls on as `tool.call` requests.
void relay_tool_calls(RpcPeer& peer, std::string request, Owner owner, Caller& caller);

/// Runs the commands of `client` backends as `backend.execute` requests.
ClientExecutor relay_client_commands(RpcPeer& peer);

} // namespace holdfast::cli
