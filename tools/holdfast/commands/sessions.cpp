#include "protocol/model/limits.hpp"
#include "protocol/settings/wording.hpp"
#include "protocol/text/captured_text.hpp"
#include "tools/holdfast/cli/console.hpp"
#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/runtime/runtime.hpp"
#include "tools/holdfast/serve/answers.hpp"

#include <algorithm>
#include <array>

namespace holdfast::cli {
namespace {

using Row = std::array<std::string, 6>;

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

Row row_for(const SessionInfo& info, WallTime now) {
  const std::string cause = info.cause ? " (" + std::string(name_of(*info.cause)) + ")" : "";
  const std::string backend = clean_text(info.target.backend.uri, {}, limits::word_bytes);
  return {printable(info.target.owner.session),
          printable(info.target.owner.child.value_or("-")),
          printable(backend),
          info.state + cause,
          std::to_string(info.execution_count),
          describe_age(now - info.last_used)};
}

std::size_t characters(std::string_view text) {
  const auto begins_one = [](unsigned char byte) { return (byte & 0xC0U) != 0x80; };
  return static_cast<std::size_t>(std::ranges::count_if(text, begins_one));
}

std::string align(const std::vector<Row>& rows) {
  std::array<std::size_t, std::tuple_size_v<Row>> widths{};
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths.at(column) = std::max(widths.at(column), characters(row.at(column)));
    }
  }
  std::string table;
  for (const Row& row : rows) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      table +=
          row.at(column) + std::string(widths.at(column) + 2 - characters(row.at(column)), ' ');
    }
    table += row.back() + '\n';
  }
  return table;
}

void print_table(const std::vector<SessionInfo>& sessions, WallTime now) {
  std::vector<Row> rows{{"SESSION", "CHILD", "BACKEND", "STATE", "CELLS", "LAST USED"}};
  for (const SessionInfo& info : sessions) {
    if (info.problem.empty()) {
      rows.push_back(row_for(info, now));
    } else {
      print_remark(printable(info.problem));
    }
  }
  print(rows.size() > 1 ? align(rows) : "no sessions\n");
}

int run_sessions(const Invocation& invocation) {
  Runtime runtime(invocation.config);
  const std::vector<SessionInfo> sessions = runtime.engine().sessions();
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
