#include "protocol/base/limits.hpp"
#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/runtime/direct_target.hpp"
#include "tools/holdfast/terminal/single_cell.hpp"

namespace holdfast::cli {
namespace {

int run_wait(const Invocation& invocation) {
  const bool as_json = invocation.has("--json");
  Config config = invocation.config;
  if (!as_json) {
    // `exec` prints all that the host keeps of stdout and stderr, and this takes it from the
    // result.
    config.settings.max_output_bytes = 3 * limits::kept_text_bytes;
  }
  const auto format = as_json ? SingleCell::Format::json : SingleCell::Format::text;
  return SingleCell(config, direct_target(invocation), format).watch();
}

} // namespace

Subcommand wait_command() {
  return {
      .name = "wait",
      .summary = "Wait for a session's latest cell, and print its result as exec would",
      .usage = "[--session NAME] [--child ID] [--json] [OPTIONS]",
      .examples = "  holdfast wait\n"
                  "  holdfast wait --backend ssh://me@box --session train --json\n",
      .arguments = {{"--session", "NAME", "Whose cell to wait for (default: default)"},
                    {"--child", "ID", "Wait for the cell of this child of the session"},
                    {"--json", "", "Print the whole result as one line of JSON, and nothing else"}},
      .shown_settings = {"backend", "via", "wire", "connect_timeout", "reconnect_grace",
                         "on_unreachable", "mask", "ssh_config", "state_dir", "log_level"},
      .run = run_wait};
}

} // namespace holdfast::cli
