#pragma once

#include "tools/holdfast/rpc/stdio_service.hpp"

namespace holdfast::cli {

/// The methods of `holdfast serve`; docs/serve.md describes them.
class Server {
public:
  explicit Server(Runtime& runtime);

  void run() { service_.run(); }

private:
  struct OpenCall {
    CallId call;
    RpcReply reply;
  };

  RpcPeer::Methods methods();
  Caller answering(const RpcReply& reply);

  void execute(const Params& params, const RpcReply& reply);
  void wait(const Params& params, const RpcReply& reply);
  void cancel(const Params& params, const RpcReply& reply);
  void interrupt(const Params& params, const RpcReply& reply);
  void close(const Params& params, const RpcReply& reply);
  void sessions(const Params& params, const RpcReply& reply);

  Runtime& runtime_;
  const AllSettings& settings_;
  /// Unanswered `execute` and `wait` requests, by their id as it was written.
  std::map<std::string, OpenCall> open_calls_;
  StdioService service_;
};

} // namespace holdfast::cli
