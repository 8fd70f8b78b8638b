#include "tools/holdfast/tool_servers/server_process.hpp"

namespace holdfast::cli {
namespace {

/// Waits for the end of its stdin, which even a killed host brings about, and then ends the process
/// group $1. A parent-death signal would reach only `npx`, and not the server that it started.
/// It gives up as soon as the group is empty, because the number may then be used again.
constexpr const char* guard_script = R"sh(
exec >/dev/null 2>&1
read -r _
for signal in TERM KILL; do
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    kill -0 "-$1" || exit
    sleep 0.05
  done
  kill "-$signal" "-$1"
done &
)sh";

} // namespace

ServerProcess::ServerProcess(Reaper& reaper, const ToolServerEntry& entry,
                             LineSplitter::Listener lines, std::function<void(CommandExit)> on_exit)
    : lines_(std::make_shared<LineSplitter>(std::move(lines))),
      server_(reaper,
              {.argv = entry.argv,
               .environment = EnvironmentChanges(entry.env.begin(), entry.env.end()),
               .input_stays_open = true},
              {[lines = lines_](const std::string& bytes) { lines->receive(bytes); },
               std::move(on_exit)}) {
  if (server_.pid() != 0) {
    guard_.emplace(reaper,
                   Launch{.argv = {"sh", "-c", guard_script, "sh", std::to_string(server_.pid())},
                          .input_stays_open = true},
                   ProcessListener{[](const std::string&) {}, [](const CommandExit&) {}});
  }
}

} // namespace holdfast::cli
