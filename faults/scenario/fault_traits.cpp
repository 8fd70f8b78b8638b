#include "faults/scenario/fault_traits.hpp"

#include <algorithm>
#include <array>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

struct FaultRow {
  Fault::Kind kind;
  std::string_view name;
  FaultScope scope;
  /// How long it lasts unless the scenario says. Zero means that it happens in an instant.
  Duration lasts{};
};

constexpr auto fault_table = [] {
  using enum Fault::Kind;
  return std::to_array<FaultRow>({
      {ssh_drop, "ssh_drop", FaultScope::link},
      {ssh_stall, "ssh_stall", FaultScope::link, until_healed},
      {ssh_blackhole, "ssh_blackhole", FaultScope::link},
      {connection_refused, "connection_refused", FaultScope::link, until_healed},
      {reply_lost, "reply_lost", FaultScope::link, 2s},
      {late_request, "late_request", FaultScope::link, 2s},
      {repeated_request, "repeated_request", FaultScope::link, 2s},
      {split_output, "split_output", FaultScope::link, until_healed},
      {truncated_output, "truncated_output", FaultScope::link, 2s},
      {noisy_output, "noisy_output", FaultScope::link, until_healed},
      {slow_link, "slow_link", FaultScope::link, until_healed},
      {output_cap, "output_cap", FaultScope::link, until_healed},
      {drop_exits_zero, "drop_exits_zero", FaultScope::link},
      {container_restart, "container_restart", FaultScope::machine},
      {container_pause, "container_pause", FaultScope::machine, until_healed},
      {container_remove, "container_remove", FaultScope::machine, until_healed},
      {no_fork, "no_fork", FaultScope::machine, until_healed},
      {read_only_disk, "read_only_disk", FaultScope::machine, until_healed},
      {disk_full, "disk_full", FaultScope::machine, until_healed},
      {kernel_dies_with_command, "kernel_dies_with_command", FaultScope::machine, until_healed},
      {machine_queued, "machine_queued", FaultScope::machine, until_healed},
      {machine_refused, "machine_refused", FaultScope::machine, until_healed},
      {machine_removed, "machine_removed", FaultScope::machine},
      {time_limit, "time_limit", FaultScope::machine},
      {oom, "oom", FaultScope::kernel},
      {kill, "kill", FaultScope::kernel},
      {kill_supervisor, "kill_supervisor", FaultScope::kernel},
      {zombie, "zombie", FaultScope::kernel},
      {idle_exit, "idle_exit", FaultScope::kernel},
      {repeated_tool_call, "repeated_tool_call", FaultScope::kernel, 2s},
      {wrong_token, "wrong_token", FaultScope::kernel, 2s},
      {wrong_incarnation, "wrong_incarnation", FaultScope::kernel, 2s},
      {host_crash, "host_crash", FaultScope::host},
      {host_exit, "host_exit", FaultScope::host},
      {host_disk_full, "host_disk_full", FaultScope::host, until_healed},
      {power_cut, "power_cut", FaultScope::host},
      {host_suspend, "host_suspend", FaultScope::host, 2s},
      {clock_jump, "clock_jump", FaultScope::host},
      {state_dir_slow, "state_dir_slow", FaultScope::host, until_healed},
      {state_dir_deleted, "state_dir_deleted", FaultScope::host},
      {actor_throws, "actor_throws", FaultScope::host, 2s},
      {tool_slow, "tool_slow", FaultScope::caller, 2s},
      {tool_silent, "tool_silent", FaultScope::caller, until_healed},
      {late_cancel, "late_cancel", FaultScope::caller},
      {interrupt, "interrupt", FaultScope::caller},
      {cancel, "cancel", FaultScope::caller},
      {close, "close", FaultScope::caller},
  });
}();

// A kind is also its index in the table, here and in the scenario reader.
static_assert(fault_table.back().kind == Fault::Kind::close &&
              std::ranges::all_of(fault_table, [](const FaultRow& row) {
                return &row == &fault_table.at(static_cast<std::size_t>(row.kind));
              }));

const FaultRow& row_of(Fault::Kind kind) {
  return fault_table.at(static_cast<std::size_t>(kind));
}

} // namespace

std::span<const std::string_view> fault_names() {
  static constexpr auto names = [] {
    std::array<std::string_view, fault_table.size()> all;
    std::ranges::transform(fault_table, all.begin(), &FaultRow::name);
    return all;
  }();
  return names;
}

std::string_view name_of(Fault::Kind kind) {
  return row_of(kind).name;
}

FaultScope scope_of(Fault::Kind kind) {
  return row_of(kind).scope;
}

Duration duration_of(const Fault& fault) {
  return fault.lasts.value_or(row_of(fault.kind).lasts);
}

bool hampers_link(Fault::Kind kind) {
  using enum Fault::Kind;
  return (scope_of(kind) == FaultScope::link && kind != split_output && kind != noisy_output) ||
         halts_a_machine(kind) || kind == wrong_incarnation || kind == machine_refused ||
         kind == machine_removed;
}

} // namespace holdfast::faults
