#include "tools/holdfast/cli/console.hpp"
#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/runtime/direct_target.hpp"
#include "tools/holdfast/runtime/running_cells.hpp"
#include "tools/holdfast/runtime/runtime.hpp"

namespace holdfast::cli {
namespace {

int explain_no_cell(RealWorld& world, const Target& target, bool force) {
  if (has_running_cell(world.records(), target, world.wall_time())) {
    print_remark("the cell could not be reached on " + shown_backend(target.backend) +
                 ", and may still be running. 'holdfast doctor' checks the backend");
    return exit_code::backend;
  }
  print("no cell is running\n");
  for (const std::string& hint :
       hints_on_other_backends(world, target, force ? "interrupt --force" : "interrupt")) {
    print_remark(hint);
  }
  return exit_code::success;
}

int run_interrupt(const Invocation& invocation) {
  const Target target = direct_target(invocation);
  const bool force = invocation.has("--force");
  Runtime runtime(invocation.config, SshKeeping::Mode::keep);
  bool found = false;
  runtime.engine().interrupt(
      target,
      [&](bool running) {
        found = running;
        runtime.world().stop();
      },
      force);
  runtime.world().run();
  if (found) {
    print(force ? "killed the cell and its kernel\n" : "asked the cell to stop\n");
  }
  const int code = found ? exit_code::success : explain_no_cell(runtime.world(), target, force);
  runtime.leave();
  runtime.run();
  return code;
}

} // namespace

Subcommand interrupt_command() {
  return {
      .name = "interrupt",
      .summary = "Ask a session's running cell to stop, or kill it",
      .usage = "[--session NAME] [--child ID] [--force] [OPTIONS]",
      .examples = "  holdfast interrupt\n"
                  "  holdfast interrupt --backend ssh://me@box --session train --force\n",
      .arguments = {{"--session", "NAME", "Whose cell to stop (default: default)"},
                    {"--child", "ID", "Stop the cell of this child of the session"},
                    {"--force", "", "Kill the cell's kernel, and lose what no checkpoint holds"}},
      .shown_settings = {"backend", "via", "wire", "connect_timeout", "ssh_config", "state_dir",
                         "log_level"},
      .run = run_interrupt};
}

} // namespace holdfast::cli
