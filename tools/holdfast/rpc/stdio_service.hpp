#pragma once

#include "tools/holdfast/rpc/line_channel.hpp"
#include "tools/holdfast/rpc/rpc_peer.hpp"
#include "tools/holdfast/runtime/runtime.hpp"

namespace holdfast::cli {

/// JSON-RPC on stdin and stdout for the life of the process, whichever methods it has.
class StdioService {
public:
  StdioService(Runtime& runtime, RpcPeer::Methods methods);

  RpcPeer& peer() { return peer_; }
  [[nodiscard]] const LineChannel& channel() const { return channel_; }

  /// Serves until stdin ends, stdout fails or a signal comes, and then leaves in good order.
  void run() { runtime_.run(); }

  /// `clear_up` is called just before the engine is shut down, and only a second signal cuts short
  /// the closes that it starts. `advice` tells open requests what became of their cells.
  void before_leaving(std::function<void()> clear_up, std::string advice);

private:
  void on_signal();
  void leave(const std::string& reason);

  Runtime& runtime_;
  RpcPeer peer_;
  LineChannel channel_;
  std::unique_ptr<Activity> signals_;
  std::function<void()> clear_up_;
  std::string advice_ = "A cell that had not reached its kernel will never run. One that had goes "
                        "on, and 'wait' on a new server gets its result";
  bool leaving_ = false;
  bool signalled_ = false;
};

} // namespace holdfast::cli
