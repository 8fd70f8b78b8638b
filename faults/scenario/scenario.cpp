#include "faults/scenario/scenario.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace holdfast::faults {

using namespace std::chrono_literals;

std::span<const std::string_view> action_names() {
  static constexpr auto names = std::to_array<std::string_view>(
      {"set", "get", "print", "sleep", "tool", "raise", "exit", "pad"});
  return names;
}

std::span<const std::string_view> fault_names() {
  static constexpr auto names = std::to_array<std::string_view>({"ssh_drop",
                                                                 "ssh_stall",
                                                                 "ssh_blackhole",
                                                                 "connection_refused",
                                                                 "reply_lost",
                                                                 "late_request",
                                                                 "repeated_request",
                                                                 "split_output",
                                                                 "truncated_output",
                                                                 "noisy_output",
                                                                 "container_restart",
                                                                 "container_pause",
                                                                 "container_remove",
                                                                 "no_fork",
                                                                 "read_only_disk",
                                                                 "disk_full",
                                                                 "oom",
                                                                 "kill",
                                                                 "kill_supervisor",
                                                                 "zombie",
                                                                 "idle_exit",
                                                                 "host_crash",
                                                                 "host_exit",
                                                                 "host_disk_full",
                                                                 "power_cut",
                                                                 "tool_slow",
                                                                 "tool_silent",
                                                                 "interrupt",
                                                                 "cancel",
                                                                 "close"});
  static_assert(names.size() == static_cast<std::size_t>(Fault::Kind::close) + 1);
  return names;
}

std::span<const std::string_view> step_names() {
  static constexpr auto names = std::to_array<std::string_view>(
      {"cell", "result", "interrupt", "close", "fault", "wait", "join"});
  return names;
}

std::string_view name_of(Fault::Kind kind) {
  return fault_names()[static_cast<std::size_t>(kind)];
}

std::span<const std::string_view> moment_names() {
  static constexpr auto names = std::to_array<std::string_view>(
      {"cell_received", "turn_began", "kernel_spawned", "kernel_started", "cell_sent",
       "cell_delivered", "cell_started", "tool_requested", "tool_dispatched", "tool_answered",
       "reply_delivered", "cell_finished", "cell_settled", "link_broken", "link_restored",
       "kernel_lost", "fell_back", "orphan_awaited"});
  return names;
}

std::span<const std::string_view> tool_names() {
  static constexpr auto names = std::to_array<std::string_view>({"echo", "slow", "fail", "never"});
  return names;
}

Settings default_settings() {
  return {.backend = {BackendKind::ssh, "ssh://box"}};
}

Duration duration_of(const Fault& fault) {
  using enum Fault::Kind;
  if (fault.lasts) {
    return *fault.lasts;
  }
  switch (fault.kind) {
  case reply_lost:
  case late_request:
  case repeated_request:
  case truncated_output:
  case tool_slow:
    return 2s;
  case ssh_stall:
  case connection_refused:
  case split_output:
  case noisy_output:
  case container_pause:
  case container_remove:
  case no_fork:
  case read_only_disk:
  case disk_full:
  case host_disk_full:
  case tool_silent:
    return until_healed;
  default:
    return {};
  }
}

bool hampers_link(Fault::Kind kind) {
  using enum Fault::Kind;
  return kind <= container_remove && kind != split_output && kind != noisy_output;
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
