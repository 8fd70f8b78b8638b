#pragma once

#include "tools/holdfast/mcp/conversation.hpp"
#include "tools/holdfast/rpc/stdio_service.hpp"

namespace holdfast::cli {

/// The methods of `holdfast mcp`; docs/mcp.md describes them.
class McpServer {
public:
  /// Without `session`, the default one is private and is closed at the end.
  McpServer(Runtime& runtime, const std::optional<Owner>& session, Duration patience);

  void run() { service_.run(); }

private:
  RpcPeer::Methods methods();

  void call_tool(const Params& params, const RpcReply& reply);
  void start_tool(std::string_view name, const Params& arguments, Conversation::Call call);
  void cancel(const Params& params, const RpcReply& reply);
  void close_private_session();

  [[nodiscard]] Target target_of(const Params& arguments) const;
  Conversation& conversation(const Target& target);

  Runtime& runtime_;
  Duration patience_;
  Owner default_owner_;
  bool default_is_private_;
  std::map<Owner, Conversation> conversations_;
  StdioService service_;
};

} // namespace holdfast::cli
