#include "faults/checks/evidence.hpp"

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

/// As the docs say: how often a resting stream is pinged, and how long one is kept.
constexpr Duration resting_ping_period = 15s;
constexpr Duration paid_link_kept = 60s;
constexpr Duration free_link_kept = 24h;

/// When the first fault struck, or a host first took a command for dead.
Duration first_trouble(const Evidence& evidence) {
  Duration first = never;
  for (const Injection& injection : evidence.history().injections) {
    first = std::min(first, injection.began);
  }
  for (const Truth::Link& link : evidence.truth().links) {
    first = std::min(first, link.distrusted ? link.closed.value_or(never) : never);
  }
  return first;
}

/// Whether `call` is a cell that succeeded in a kernel.
bool ran_in_kernel(const Evidence& evidence, const Call& call) {
  return evidence.history().steps[call.step].kind == Step::Kind::cell && call.result &&
         call.result->status == Status::success &&
         call.result->kernel.mode == KernelMode::session &&
         evidence.cell(call.step).run() != nullptr;
}

void check_sent_at_once(Evidence& evidence, const Call& call) {
  const auto& events = evidence.history().events;
  const auto sent = std::ranges::find_if(events, [&](const HistoryEvent& one) {
    return one.event.what == "cell_sent" && one.event.cell == call.cell_id;
  });
  const auto held_up = [&](Duration time) {
    return sent != events.end() && time > call.made.time && time <= sent->when.time;
  };
  for (const Truth::Link& link : evidence.truth().links) {
    if (link.host != call.host || link.target != call.target) {
      continue;
    }
    // The answer to a resting ping may come just then by chance.
    const auto awaited = std::ranges::adjacent_find(link.heard, [&](Duration last, Duration next) {
      return held_up(next) && next - last < resting_ping_period;
    });
    if (held_up(link.opened)) {
      evidence.report(call.step, "it waited for a new command, though its link had been sound");
    } else if (awaited != link.heard.end()) {
      evidence.report(call.step, "it waited for a round trip on a sound link before it was sent");
    }
  }
}

} // namespace

/// Until something goes wrong, a cell that follows a pause goes straight into its host's stream.
void check_warm_link(Evidence& evidence) {
  // A session that loses its slot loses its link too, even if its kernel lives on.
  if (!evidence.exact() || evidence.settings().wire == Wire::files || evidence.short_of_slots()) {
    return;
  }
  const Duration trouble = first_trouble(evidence);
  for (const auto& [target, owner] : evidence.owners()) {
    if (traits_of(target.backend).run_by_caller) {
      continue;
    }
    const Duration kept =
        traits_of(target.backend).may_charge_for_commands ? paid_link_kept : free_link_kept;
    // Any other kind of call, and any other host, may rightly cost the link.
    const auto& calls = owner.calls;
    const auto other = std::ranges::find_if(calls, [&](const Call* call) {
      return !ran_in_kernel(evidence, *call) || call->host != calls.front()->host;
    });
    const Duration until = std::min(trouble, other != calls.end() ? (*other)->made.time : never);
    const Call* last = nullptr;
    for (const Call* call : calls) {
      if (end_of(*call) >= until) {
        break;
      }
      const Duration pause = last != nullptr ? call->made.time - end_of(*last) : Duration{};
      // After a second, nothing that the last cell asked for is still on its way.
      if (pause > 1s && call->result->kernel.reused && pause < kept - 1s) {
        check_sent_at_once(evidence, *call);
      }
      last = call;
    }
  }
}

} // namespace holdfast::faults
