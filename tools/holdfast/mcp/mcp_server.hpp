#pragma once

#include "tools/holdfast/mcp/conversation.hpp"
#include "tools/holdfast/mcp/eras.hpp"
#include "tools/holdfast/mcp/operation_calls.hpp"
#include "tools/holdfast/mcp/tool_list.hpp"
#include "tools/holdfast/rpc/stdio_service.hpp"

namespace holdfast::cli {

struct McpOptions {
  /// Without it, the default session is private and is closed at the end.
  std::optional<Owner> session;
  /// How long a call waits for its cell.
  Duration patience{};
  /// Answers also hold the result as data, and all of the cell's output so far.
  bool structured = false;
  /// The absolute path of the host's folder for transfers. Without it, they are not offered.
  std::optional<std::string> files_root;
};

/// The methods of `holdfast mcp`; docs/mcp.md describes them.
class McpServer {
public:
  McpServer(Runtime& runtime, McpOptions options);

  void run() { service_.run(); }

private:
  /// A call whose arguments have known names. To refuse it, a handler throws `UsageError`.
  struct ToolRequest {
    Params arguments;
    RpcReply reply;
    Era era;
  };

  /// To add a tool, describe it in tool_list.cpp and give it a row in `offered_tools`.
  struct OfferedTool {
    McpTool tool;
    void (McpServer::*start)(const ToolRequest&);
  };

  RpcPeer::Methods methods();
  [[nodiscard]] std::vector<OfferedTool> offered_tools() const;

  void list_tools(const Params& params, const RpcReply& reply) const;
  void call_tool(const Params& params, const RpcReply& reply);
  void execute_code(const ToolRequest& request);
  std::shared_ptr<SessionCopy> order_copy(const Params& arguments, const CellRequest& cell);
  void wait_for_cell(const ToolRequest& request);
  void interrupt_cell(const ToolRequest& request);
  void list_variables(const ToolRequest& request);
  void upload_file(const ToolRequest& request);
  void download_file(const ToolRequest& request);
  void transfer(const ToolRequest& request, TransferOrder::Way way);
  OperationCalls::Call operation_call_for(const ToolRequest& request, const Owner& owner);
  Conversation::Call call_for(const ToolRequest& request, const Owner& owner,
                              bool name_is_new = false);
  std::string take_transfer_notes(const Owner& owner);
  [[nodiscard]] std::size_t text_room() const;
  void send_report(Report report, const RpcReply& reply, Era era);
  void cancel(const Params& params, const RpcReply& reply);
  void close_private_session();

  Owner invent_owner();
  [[nodiscard]] Target target_of(const Params& arguments) const;
  Conversation& conversation(const Target& target);
  OperationCalls& operations(const Target& target);

  Runtime& runtime_;
  McpOptions options_;
  Secrets secrets_;
  Owner default_owner_;
  std::vector<OfferedTool> tools_;
  /// Keeps apart the names of files that several answers about one cell save.
  std::uint64_t answers_with_files_ = 0;
  std::map<Owner, Conversation> conversations_;
  std::map<Owner, OperationCalls> operations_;
  StdioService service_;
};

} // namespace holdfast::cli
