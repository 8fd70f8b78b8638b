#include "faults/scenario/scenario.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace holdfast::faults {

std::span<const std::string_view> action_names() {
  static constexpr auto names = std::to_array<std::string_view>(
      {"set", "get", "print", "sleep", "tool", "raise", "exit", "at_exit", "job", "pad"});
  return names;
}

std::span<const std::string_view> step_names() {
  static constexpr auto names = std::to_array<std::string_view>(
      {"cell", "result", "interrupt", "close", "upload", "download", "set", "get", "save",
       "restore", "fork", "fault", "wait", "join"});
  return names;
}

std::span<const std::string_view> actor_names() {
  static constexpr auto names = std::to_array<std::string_view>({"session", "kernel", "poller"});
  return names;
}

std::span<const std::string_view> moment_names() {
  static constexpr auto names = std::to_array<std::string_view>(
      {"cell_received",       "turn_began",     "kernel_spawned",     "kernel_started",
       "cell_sent",           "cell_delivered", "cell_started",       "tool_requested",
       "tool_dispatched",     "tool_answered",  "reply_delivered",    "cell_finished",
       "cell_settled",        "link_broken",    "link_restored",      "kernel_lost",
       "fell_back",           "orphan_awaited", "operation_received", "operation_began",
       "operation_delivered", "data_moved",     "operation_finished", "operation_settled",
       "restore_began",       "restore_ended",  "restore_failed",     "kernel_replaced"});
  return names;
}

std::span<const std::string_view> cell_moments() {
  return {moment_names().begin(), std::ranges::find(moment_names(), "operation_received")};
}

std::span<const std::string_view> operation_moments() {
  static constexpr auto names = std::to_array<std::string_view>(
      {"operation_received", "operation_began", "kernel_spawned", "kernel_started",
       "operation_delivered", "data_moved", "operation_finished", "operation_settled",
       "link_broken", "link_restored", "kernel_lost"});
  return names;
}

std::span<const std::string_view> restore_moments() {
  return {std::ranges::find(moment_names(), "restore_began"), moment_names().end()};
}

std::span<const std::string_view> disk_names() {
  static constexpr auto names =
      std::to_array<std::string_view>({"sound", "slow", "stuck", "stuck_at_end", "full"});
  return names;
}

std::span<const std::string_view> tool_names() {
  static constexpr auto names = std::to_array<std::string_view>({"echo", "slow", "fail", "never"});
  return names;
}

Settings default_settings() {
  return {.backend = {BackendKind::ssh, "ssh://box"}};
}

std::string printed_form(const Action& set) {
  if (set.value.starts_with('"')) {
    return nlohmann::json::parse(set.value).get<std::string>();
  }
  if (set.value == "null") {
    return "None";
  }
  return set.value == "true" ? "True" : set.value == "false" ? "False" : set.value;
}

Tool harness_tool(std::string name) {
  return {std::move(name), "", R"({"type":"object","properties":{"mark":{"type":"string"}}})"};
}

std::vector<Tool> tools_called_by(const std::vector<Action>& actions) {
  std::vector<Tool> tools;
  for (const Action& action : actions) {
    if (action.kind == Action::Kind::tool &&
        std::ranges::count(tools, action.text, &Tool::name) == 0) {
      tools.push_back(harness_tool(action.text));
    }
  }
  return tools;
}

} // namespace holdfast::faults
