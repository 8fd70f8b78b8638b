#include "faults/real/impossible_faults.hpp"

#include "faults/rigs/ssh_rig.hpp"
#include "faults/scenario/fault_traits.hpp"

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;
using enum Fault::Kind;

#if defined(__x86_64__) || defined(__aarch64__)
constexpr bool knows_system_calls = true;
#else
constexpr bool knows_system_calls = false;
#endif

/// This long after `cell_finished`, a real kernel has certainly recorded the end of the cell.
constexpr Duration time_to_finish = 50ms;
/// Nothing ends a suspension early, since the host's calls stay open meanwhile.
constexpr Duration longest_suspension = 10min;

std::string_view obstacle(Fault::Kind kind, BackendKind target, std::size_t machines) {
  const bool docker = target == BackendKind::docker;
  const bool container = docker || target == BackendKind::k8s;
  const bool slurm = target == BackendKind::slurm;
  const bool local = target == BackendKind::local;
  switch (kind) {
  case ssh_stall:
  case ssh_blackhole:
  case slow_link:
    if (local) {
      return "the local target has no link that could stall or be slow";
    }
    if (slurm) {
      return "srun has no single link that a proxy could stall or slow down";
    }
    [[fallthrough]];
  case ssh_drop:
  case connection_refused:
    return container && machines > 1 ? "all containers share one link to their engine" : "";
  case container_restart:
  case container_remove:
    if (local || slurm) {
      return "it needs --on ssh, --on docker or --on k8s";
    }
    return container || rigs::SshRig::can_be_a_machine()
               ? ""
               : "sshd can't be given a PID namespace here; use --on docker";
  case container_pause:
    return docker ? "" : "it needs a container that can be paused; use --on docker";
  case oom:
    return container || slurm ? "" : "it needs a container; use --on docker";
  case zombie:
    return container ? "" : "it needs a container; use --on docker";
  case machine_queued:
  case machine_refused:
  case machine_removed:
  case time_limit:
    return slurm ? "" : "it needs a machine that Holdfast makes; use --on slurm";
  case no_fork:
  case read_only_disk:
  case disk_full:
    return knows_system_calls ? "" : "it needs an x86-64 or ARM64 processor";
  case idle_exit:
    return "a real kernel can't be hurried; wait past `idle_timeout` instead";
  case late_request:
  case repeated_request:
  case host_disk_full:
  case output_cap:
  case drop_exits_zero:
  case kernel_dies_with_command:
  case repeated_tool_call:
  case wrong_token:
  case wrong_incarnation:
  case clock_jump:
  case state_dir_slow:
  case actor_throws:
    return "only the simulator produces it";
  default:
    return "";
  }
}

} // namespace

std::optional<std::string> why_impossible(const Fault& fault, BackendKind target,
                                          std::size_t machines) {
  if (const std::string_view reason = obstacle(fault.kind, target, machines); !reason.empty()) {
    return std::string(reason);
  }
  if (fault.asleep) {
    return "a real host can be stopped, but its machine can't be put to sleep";
  }
  if (fault.kind == host_suspend && duration_of(fault) > longest_suspension) {
    return "a real host is stopped for ten minutes at most";
  }
  if (fault.at == "cell_finished" && fault.after < time_to_finish && stops_a_cell(fault.kind)) {
    return "a real cell can be held only before its end, where this would stop it";
  }
  return std::nullopt;
}

} // namespace holdfast::faults
