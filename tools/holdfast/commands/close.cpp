#include "tools/holdfast/cli/console.hpp"
#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/runtime/runtime.hpp"

namespace holdfast::cli {
namespace {

int run_close(const Invocation& invocation) {
  const auto session = invocation.get("--session");
  if (!session) {
    throw UsageError("'--session' is required; 'holdfast sessions' lists them");
  }
  Owner owner = resolve_owner(*session, invocation.get("--child"));
  Runtime runtime(invocation.config);
  CloseOutcome outcome;
  runtime.engine().close(std::move(owner), [&](const CloseOutcome& closed) {
    outcome = closed;
    runtime.leave();
  });
  runtime.run();
  print("closed " + std::to_string(outcome.closed) +
        (outcome.closed == 1 ? " kernel\n" : " kernels\n"));
  for (const std::string& problem : outcome.problems) {
    print_remark(problem);
  }
  return outcome.problems.empty() ? exit_code::success : exit_code::backend;
}

} // namespace

Subcommand close_command() {
  return {.name = "close",
          .summary = "End a session's kernels, on every backend",
          .usage = "--session NAME [--child ID] [OPTIONS]",
          .examples = "  holdfast close --session default\n"
                      "  holdfast close --session train --child eval-3\n",
          .arguments = {{"--session", "NAME", "The session to close, with all its children"},
                        {"--child", "ID", "Close only this child"}},
          .shown_settings = {"connect_timeout", "state_dir", "log_level", "trace"},
          .run = run_close};
}

} // namespace holdfast::cli
