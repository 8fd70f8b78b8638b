#include "protocol/base/limits.hpp"
#include "protocol/schema/wording.hpp"
#include "tools/holdfast/cli/console.hpp"
#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/config/host_files.hpp"
#include "tools/holdfast/config/patient_defaults.hpp"
#include "tools/holdfast/mcp/client_config.hpp"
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

std::optional<std::string> read_files_root(const Invocation& invocation) {
  const auto text = invocation.get("--files-root");
  if (!text) {
    return std::nullopt;
  }
  const std::filesystem::path root = resolve_path(InputField("--files-root", *text).word());
  std::error_code error;
  if (!std::filesystem::is_directory(root, error)) {
    throw UsageError("--files-root must be a folder that exists, and '" + printable(root.native()) +
                     "' is not" + (error ? ": " + error.message() : ""));
  }
  return root.native();
}

int run_mcp(const Invocation& invocation) {
  direct_backend(invocation.config);
  McpOptions options{.patience = read_patience(invocation),
                     .structured = invocation.has("--structured"),
                     .files_root = read_files_root(invocation)};
  if (const auto name = invocation.get("--session")) {
    options.session = resolve_owner(*name, std::nullopt);
  }
  if (invocation.has("--print-config")) {
    const ClientConfig config = client_config(invocation.words, invocation.config.settings);
    print(config.json + '\n');
    for (const std::string& remark : config.remarks) {
      print_remark(remark);
    }
    return exit_code::success;
  }
  Runtime runtime(invocation.config);
  McpServer(runtime, std::move(options)).run();
  return exit_code::success;
}

AllSettings mcp_defaults() {
  AllSettings settings = patient_defaults();
  settings.max_output_bytes = limits::model_text_bytes;
  return settings;
}

} // namespace

Subcommand mcp_command() {
  return {.name = "mcp",
          .summary = "Offer a persistent kernel to a model, as an MCP server on stdin and stdout",
          .usage = "[--session NAME] [--files-root DIR] [--wait TIME] [--structured] "
                   "[--print-config] [OPTIONS]",
          .examples = R"(  In an MCP client's list of servers:
  {"mcpServers": {"python": {"command": "holdfast", "args": ["mcp", "--backend", "ssh://me@box"]}}}
  holdfast mcp --print-config --backend ssh://me@box   # prints that, ready to paste
  The tools are execute_code, wait_for_cell, interrupt_cell and list_variables.
)",
          .arguments =
              {{"--session", "NAME",
                "The default session, which then outlives the server (default: a private "
                "one, closed at exit)"},
               {"--files-root", "DIR",
                "Also offer upload_file and download_file, which on this machine can't leave DIR"},
               {"--wait", "TIME",
                "How long a call waits for a cell or a transfer before it answers 'running' "
                "(default: 45 s)"},
               {"--structured", "",
                "Answers also hold the result as structuredContent, and all output so far"},
               {"--print-config", "",
                "Print the JSON that adds this server, with these flags, to a client"}},
          .defaults = mcp_defaults(),
          .run = run_mcp};
}

} // namespace holdfast::cli
