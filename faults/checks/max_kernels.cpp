#include "faults/checks/evidence.hpp"

#include <queue>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

/// How long an eviction may take. It runs in the background, and allows 3 s for exit handlers.
constexpr Duration time_to_evict = 5s;

/// A stretch of time in which a host certainly counted a kernel as its own.
struct KeptKernel {
  Duration from;
  Duration to;
  StepIndex step;
};

/// The time until which the host certainly kept the kernel that `cell` ran in.
Duration kept_until(const Evidence& evidence, const OwnerHistory& owner, const CellHistory& cell) {
  using enum Fault::Kind;
  const Call& call = *cell.call;
  const Duration answered = call.answers[0].time;
  const Truth::Namespace& space = evidence.truth().namespaces[cell.run()->space];
  const auto later = owner.calls_between({call.made.order + 1}, {UINT64_MAX});
  const Call* next = later.empty() ? nullptr : later.front();
  const bool used_again = next != nullptr && next->host == call.host &&
                          evidence.history().steps[next->step].kind == Step::Kind::cell &&
                          evidence.cell(next->step).run() != nullptr &&
                          evidence.cell(next->step).run()->space == cell.run()->space;
  // A kernel that is past its idle limit is left to end by itself.
  Duration until = std::min(next != nullptr ? next->made.time : evidence.history().duration,
                            answered + evidence.settings().idle_timeout.value_or(never) - 1s);
  const Duration watched_until = until + (used_again ? Duration{} : time_to_evict);
  if (!used_again) {
    until = std::min(until, space.died.value_or(never) - time_to_evict);
  }
  const FaultTimes& faults = evidence.faults();
  const bool hindered =
      faults.struck({host_disk_full, state_dir_slow, state_dir_deleted, host_crash, host_exit,
                     power_cut, host_suspend, actor_throws},
                    cell.turn().time, watched_until) ||
      evidence.closing(call.target.owner, cell.turn().time, until) ||
      (!used_again && faults.link_hampered(call.target.backend, answered, watched_until));
  return hindered || space.throwaway ? answered : until;
}

void check_host(Evidence& evidence, std::vector<KeptKernel>& kernels) {
  std::ranges::sort(kernels, {}, &KeptKernel::from);
  std::priority_queue<Duration, std::vector<Duration>, std::greater<>> ends;
  for (const KeptKernel& kernel : kernels) {
    while (!ends.empty() && ends.top() <= kernel.from + evidence.truth().tolerance) {
      ends.pop();
    }
    ends.push(kernel.to);
    if (ends.size() > evidence.settings().max_kernels) {
      evidence.report(kernel.step, "it ran while its host kept " + std::to_string(ends.size()) +
                                       " kernels, which is more than `max_kernels`");
    }
  }
}

/// Whether the owner's earlier calls had all ended when this cell was sent.
bool was_alone(const CellHistory& cell, Duration others_ended) {
  return others_ended <= cell.call->made.time;
}

} // namespace

/// No host keeps more than `max_kernels` kernels at once.
void check_max_kernels(Evidence& evidence) {
  if (!evidence.short_of_slots()) {
    return;
  }
  std::map<HostLife, std::vector<KeptKernel>> kernels;
  for (const auto& [target, owner] : evidence.owners()) {
    Duration others_ended{};
    for (const Call* call : owner.calls) {
      const bool is_cell = evidence.history().steps[call->step].kind == Step::Kind::cell;
      if (is_cell && call->result && is_whole(*call->result)) {
        const CellHistory& cell = evidence.cell(call->step);
        if (const Truth::Run* run = cell.run(); run != nullptr && run->ended) {
          const Duration kept =
              was_alone(cell, others_ended) ? kept_until(evidence, owner, cell) : Duration{};
          kernels[call->host].push_back(
              {run->started, kept > end_of(*call) ? kept : *run->ended, call->step});
        }
      }
      const bool over = call->result ? call->result->status != Status::running : !call->excused;
      others_ended = std::max(others_ended, over ? end_of(*call) : never);
    }
  }
  for (auto& [host, its_kernels] : kernels) {
    check_host(evidence, its_kernels);
  }
}

} // namespace holdfast::faults
