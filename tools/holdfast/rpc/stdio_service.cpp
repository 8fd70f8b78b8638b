#include "tools/holdfast/rpc/stdio_service.hpp"

#include <csignal>
#include <utility>

namespace holdfast::cli {

StdioService::StdioService(Runtime& runtime, RpcPeer::Methods methods)
    : runtime_(runtime),
      peer_(std::move(methods), [this](std::string line) { channel_.send(std::move(line)); }),
      channel_(runtime.world(),
               {.on_line = [this](std::string_view line) { peer_.receive(line); },
                .on_long_line = [this](std::string_view start) { peer_.receive_too_long(start); },
                .on_end = [this] { leave(); }}),
      signals_(
          runtime.world().watch_signals({SIGINT, SIGTERM, SIGHUP}, [this](int) { on_signal(); })) {}

void StdioService::on_signal() {
  if (leaving_) {
    runtime_.world().stop();
  }
  leave();
}

void StdioService::leave() {
  if (std::exchange(leaving_, true)) {
    return;
  }
  channel_.stop_reading();
  runtime_.engine().shutdown([this] {
    peer_.fail_open_requests("the server is leaving, because stdin ended or a signal came; a cell "
                             "that has started goes on, and 'wait' gets its result");
    channel_.flush([this] { runtime_.world().stop(); });
  });
  // No answer can come any more, and the shutdown must not wait for one.
  runtime_.world().set_client_executor(nullptr);
  peer_.fail_own_requests("the caller has gone");
}

} // namespace holdfast::cli
