#include "protocol/schema/wording.hpp"
#include "tools/holdfast/cli/console.hpp"
#include "tools/holdfast/cli/table.hpp"
#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/runtime/direct_target.hpp"
#include "tools/holdfast/runtime/runtime.hpp"
#include "tools/holdfast/serve/answers.hpp"

#include <algorithm>

namespace holdfast::cli {
namespace {

std::string describe_age(std::chrono::milliseconds age) {
  using namespace std::chrono_literals;
  if (age >= 48h) {
    return std::to_string(age / 24h) + " days ago";
  }
  if (age >= 2h) {
    return std::to_string(age / 1h) + " h ago";
  }
  if (age >= 2min) {
    return std::to_string(age / 1min) + " min ago";
  }
  return std::to_string(std::max(age, 0ms) / 1s) + " s ago";
}

TableRow row_for(const SessionInfo& info, WallTime now) {
  std::string detail = info.cause ? std::string(name_of(*info.cause)) : "";
  if (info.state == "elsewhere") {
    detail = printable(info.target.backend.context);
  }
  return {printable(info.target.owner.session),
          printable(info.target.owner.child.value_or("-")),
          shown_backend(info.target.backend),
          info.state + (detail.empty() ? "" : " (" + detail + ")"),
          std::to_string(info.execution_count),
          describe_age(now - info.last_used)};
}

void print_table(const std::vector<SessionInfo>& sessions, WallTime now) {
  std::vector<TableRow> rows{{"SESSION", "CHILD", "BACKEND", "STATE", "CELLS", "LAST USED"}};
  for (const SessionInfo& info : sessions) {
    if (info.problem.empty()) {
      rows.push_back(row_for(info, now));
    } else {
      print_remark(printable(info.problem));
    }
  }
  print(rows.size() > 1 ? aligned(rows) : "no sessions\n");
}

int run_sessions(const Invocation& invocation) {
  Runtime runtime(invocation.config);
  const std::vector<SessionInfo> sessions = runtime.world().sessions();
  if (invocation.has("--json")) {
    print(sessions_answer(sessions) + '\n');
  } else {
    print_table(sessions, runtime.world().wall_time());
  }
  runtime.leave();
  runtime.run();
  return exit_code::success;
}

} // namespace

Subcommand sessions_command() {
  return {.name = "sessions",
          .summary = "List the kernels that the state directory knows of",
          .usage = "[--json] [OPTIONS]",
          .examples = "  holdfast sessions\n"
                      "  holdfast sessions --json\n",
          .arguments = {{"--json", "", "Print one line of JSON, with more detail"}},
          .shown_settings = {"state_dir", "log_level"},
          .run = run_sessions};
}

} // namespace holdfast::cli
