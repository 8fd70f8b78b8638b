#pragma once

#include "tools/holdfast/rpc/stdio_service.hpp"

namespace holdfast::cli {

/// The methods of `holdfast serve`; docs/serve.md describes them.
class Server {
public:
  explicit Server(Runtime& runtime);

  void run() { service_.run(); }

private:
  RpcPeer::Methods methods();

  void execute(const Params& params, const RpcReply& reply);
  void wait(const Params& params, const RpcReply& reply);
  void interrupt(const Params& params, const RpcReply& reply);
  void close(const Params& params, const RpcReply& reply);
  void sessions(const Params& params, const RpcReply& reply);

  Runtime& runtime_;
  const AllSettings& settings_;
  StdioService service_;
};

} // namespace holdfast::cli
