#pragma once

#include "actors/platform/operations/operations.hpp"
#include "protocol/render/result_texts.hpp"
#include "tools/holdfast/rpc/stdio_service.hpp"
#include "tools/holdfast/runtime/told_losses.hpp"
#include "tools/holdfast/serve/held_requests.hpp"

namespace holdfast::cli {

/// The methods of `holdfast serve`; docs/serve.md describes them.
class Server {
public:
  explicit Server(Runtime& runtime);

  void run() { service_.run(); }

private:
  /// A request's id as it was written, and a count, as a caller may use an id twice.
  using CallKey = std::pair<std::string, std::uint64_t>;
  struct OpenCall {
    CallId call;
    RpcReply reply;
  };

  RpcPeer::Methods methods();
  Caller answering(const CallKey& key, const Params& params, const Target& target,
                   const RpcReply& reply);
  /// The method that carries out what `read` makes of the params.
  template <class Value>
  RpcPeer::Method operating(Operation<Value> (*read)(const Params&, const AllSettings&));

  void execute(const Params& params, const RpcReply& reply);
  void wait(const Params& params, const RpcReply& reply);
  void cancel(const Params& params, const RpcReply& reply);
  void interrupt(const Params& params, const RpcReply& reply);
  void close(const Params& params, const RpcReply& reply);
  void sessions(const Params& params, const RpcReply& reply);

  Runtime& runtime_;
  const AllSettings& settings_;
  /// Unanswered requests that `cancel` can end.
  std::map<CallKey, OpenCall> open_calls_;
  HeldRequests held_;
  ToldLosses told_losses_;
  ResultTexts texts_;
  std::uint64_t calls_made_ = 0;
  StdioService service_;
};

} // namespace holdfast::cli
