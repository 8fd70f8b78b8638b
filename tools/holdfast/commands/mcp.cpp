#include "protocol/model/limits.hpp"
#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/mcp/mcp_server.hpp"
#include "tools/holdfast/runtime/direct_backend.hpp"

namespace holdfast::cli {
namespace {

Duration read_patience(const Invocation& invocation) {
  const auto text = invocation.get("--wait");
  if (!text) {
    return limits::mcp_patience;
  }
  return InputField("--wait", number_or_text(*text)).positive_seconds();
}

int run_mcp(const Invocation& invocation) {
  direct_backend(invocation.config);
  const Duration patience = read_patience(invocation);
  std::optional<Owner> session;
  if (const auto name = invocation.get("--session")) {
    session = resolve_owner(*name, std::nullopt);
  }
  Runtime runtime(invocation.config);
  McpServer(runtime, session, patience).run();
  return exit_code::success;
}

/// For a person with a laptop and a long training cell.
AllSettings patient_defaults() {
  AllSettings settings;
  settings.timeout = std::chrono::hours{1};
  settings.idle_timeout = std::chrono::hours{8};
  settings.on_timeout = OnTimeout::interrupt;
  settings.on_unreachable = OnUnreachable::keep;
  return settings;
}

} // namespace

Subcommand mcp_command() {
  return {.name = "mcp",
          .summary = "Offer a persistent kernel to a model, as an MCP server on stdin and stdout",
          .usage = "[--session NAME] [--wait SECONDS] [OPTIONS]",
          .examples = R"(  In an MCP client's list of servers:
  {"mcpServers": {"python": {"command": "holdfast", "args": ["mcp", "--backend", "ssh://me@box"]}}}
  The tools are execute_code, wait_for_cell and interrupt_cell.
)",
          .arguments = {{"--session", "NAME",
                         "The default session, which then outlives the server (default: a private "
                         "one, closed at exit)"},
                        {"--wait", "SECONDS",
                         "How long a call waits for a cell before it answers 'running' "
                         "(default: 45)"}},
          .defaults = patient_defaults(),
          .run = run_mcp};
}

} // namespace holdfast::cli
