#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/serve/server.hpp"

namespace holdfast::cli {
namespace {

int run_serve(const Invocation& invocation) {
  Runtime runtime(invocation.config);
  Server(runtime).run();
  return exit_code::success;
}

} // namespace

Subcommand serve_command() {
  return {.name = "serve",
          .summary = "Answer JSON-RPC 2.0 on stdin and stdout, one message a line",
          .usage = "[OPTIONS]",
          .examples = R"(  holdfast serve --backend docker://box
  Then send, and keep stdin open until the answer has come:
  {"jsonrpc":"2.0","id":1,"method":"execute","params":{"session":"a","code":"6*7"}}
  The methods are execute, wait, cancel, interrupt, close, sessions, upload, download, set, get,
  variables, complete and version.
)",
          .run = run_serve};
}

} // namespace holdfast::cli
