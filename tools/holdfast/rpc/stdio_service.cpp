#include "tools/holdfast/rpc/stdio_service.hpp"

#include <csignal>
#include <utility>

namespace holdfast::cli {

StdioService::StdioService(Runtime& runtime, RpcPeer::Methods methods)
    : runtime_(runtime),
      peer_(std::move(methods), [this](std::string line) { channel_.send(std::move(line)); }),
      channel_(
          runtime.world(),
          {.on_line = [this](std::string_view line) { peer_.receive(line); },
           .on_long_line = [this](std::string_view start) { peer_.receive_too_long(start); },
           .on_long_line_end = [this](std::string_view end) { peer_.receive_end_of_too_long(end); },
           .on_end =
               [this] {
                 leave("its stdin or stdout was closed; keep stdin open until the answer has come");
               }}),
      signals_(
          runtime.world().watch_signals({SIGINT, SIGTERM, SIGHUP}, [this](int) { on_signal(); })) {}

void StdioService::before_leaving(std::function<void()> clear_up, std::string advice) {
  clear_up_ = std::move(clear_up);
  advice_ = std::move(advice);
}

void StdioService::on_signal() {
  if (std::exchange(signalled_, true) || (leaving_ && !clear_up_)) {
    runtime_.world().stop();
  }
  leave("it got a signal");
}

void StdioService::leave(const std::string& reason) {
  if (std::exchange(leaving_, true)) {
    return;
  }
  channel_.stop_reading();
  runtime_.tool_servers().drop_waits();
  if (clear_up_) {
    clear_up_();
  }
  runtime_.engine().shutdown([this, reason] {
    // An answer that waits only for the state directory is still given.
    runtime_.world().state_jobs().when_idle([this, reason] {
      peer_.fail_open_requests("the server is leaving, because " + reason + ". " + advice_);
      channel_.flush([this] { runtime_.world().stop(); });
    });
  });
  // No answer can come any more, and the shutdown must not wait for one.
  runtime_.world().set_client_executor(nullptr);
  peer_.fail_own_requests("the caller has gone");
}

} // namespace holdfast::cli
