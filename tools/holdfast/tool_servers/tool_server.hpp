#pragma once

#include "protocol/text/captured_text.hpp"
#include "tools/holdfast/rpc/rpc_peer.hpp"
#include "tools/holdfast/tool_servers/remembered_tools.hpp"
#include "tools/holdfast/tool_servers/server_process.hpp"
#include "tools/holdfast/tool_servers/tool_listing.hpp"

namespace holdfast::cli {

/// The client of one MCP server. It starts the server whenever that is needed and not running, and
/// sends no call twice.
class ToolServer {
public:
  ToolServer(RealWorld& world, const AllSettings& settings, const ToolServerEntry& entry);
  ToolServer(const ToolServer&) = delete;
  ToolServer& operator=(const ToolServer&) = delete;

  [[nodiscard]] const ToolServerEntry& entry() const { return entry_; }
  /// The offered tools in its latest list, if it has given this host one.
  [[nodiscard]] const std::optional<std::vector<Tool>>& tools() const { return tools_; }
  [[nodiscard]] const std::vector<std::string>& remembered_names() const {
    return remembered_.names();
  }

  /// Asks for the list, unless that is current. Tells whether to wait for it, in which case
  /// `listener` is called at the end of the attempt if it is still alive.
  bool fetch_list(std::weak_ptr<std::function<void()>> listener);

  /// Destroying the activity cancels the call.
  [[nodiscard]] std::unique_ptr<Activity> call(std::string tool, std::string arguments,
                                               std::function<void(ToolReply)> answer);

private:
  /// A server is `doubted` from a cancelled call until it next answers: it may be stuck in that.
  enum class State { down, starting, ready, doubted };

  struct Call {
    std::string tool;
    std::string arguments;
    std::function<void(ToolReply)> answer;
    std::unique_ptr<Alarm> deadline;
    /// Set once it has been sent.
    std::optional<RpcPeer::RequestId> request;
  };
  class CallHandle;

  // In tool_server.cpp: the process and its list.
  void start();
  void receive(std::string_view line);
  void on_initialized(const RpcAnswer& answer);
  RpcPeer::RequestId ask(std::string_view method, std::string params,
                         std::function<void(const RpcAnswer&)> on_answer);
  void begin_listing();
  void ask_for_page(const std::string& params);
  void on_page(const RpcAnswer& answer);
  void accept_list(std::vector<Tool> tools);
  void fail_listing(const std::string& problem);
  void end_listing();
  void on_exit(const CommandExit& exit);
  void fail(const std::string& problem);
  void stop();
  [[nodiscard]] std::string masked(std::string_view text) const;

  // In tool_server_calls.cpp.
  void send_waiting_calls();
  void send_call(std::uint64_t number);
  [[nodiscard]] const Tool* find_tool(const std::string& name) const;
  void finish_call(std::uint64_t number, ToolReply reply);
  void cancel_call(std::uint64_t number);
  void on_doubt_overdue();

  RealWorld& world_;
  const ToolServerEntry& entry_;
  /// The values of `env`. No setting turns their masking off.
  Secrets secrets_;
  RememberedTools remembered_;
  RpcPeer peer_;
  std::unique_ptr<ServerProcess> process_;
  State state_ = State::down;
  /// Why it refused `initialize`. If so, it is spoken to as in the era that has no handshake.
  std::optional<std::string> handshake_refusal_;
  /// After a start that hung, cells go ahead without the list.
  bool start_hung_ = false;

  std::optional<std::vector<Tool>> tools_;
  bool list_changed_ = false;
  std::optional<ToolListing> listing_;
  RpcPeer::RequestId page_request_{};
  std::vector<std::weak_ptr<std::function<void()>>> list_listeners_;
  std::unique_ptr<Alarm> list_deadline_;

  /// In the order of their making.
  std::map<std::uint64_t, Call> calls_;
  std::uint64_t calls_made_ = 0;
  std::unique_ptr<Alarm> doubt_deadline_;
};

} // namespace holdfast::cli
