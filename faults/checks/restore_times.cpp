#include "faults/checks/restore_times.hpp"

namespace holdfast::faults {

Duration operation_bound(const Evidence& evidence, const Call& call, Duration moved, Duration end) {
  // Over a bad link the host may hear of the last move only just before it would have given up.
  const int waits = evidence.faults().link_hampered(call.target.backend, moved, end) ? 2 : 1;
  return waits * (evidence.settings().connect_timeout + evidence.settings().timeout) +
         std::chrono::seconds{5};
}

Duration load_last_moved(const OwnerHistory& owner, Duration end) {
  const std::size_t born = owner.namespaces_born_by(end);
  Duration moved{};
  // A request that came late or twice may have started further kernels.
  for (std::size_t place = born - std::min<std::size_t>(born, 4); place < born; ++place) {
    moved = std::max(moved, owner.namespaces[place]->load_moved);
  }
  return std::min(moved, end);
}

RestoreTimes::RestoreTimes(const Evidence& evidence) {
  if (!evidence.history().keeps_variables) {
    return;
  }
  for (const auto& [when, host, event] : evidence.history().events) {
    if (event.what == "restore_began" && !event.cell.empty()) {
      beginnings_[event.cell].push_back(when);
    }
  }
}

std::span<const Instant> RestoreTimes::of(const Call& call) const {
  const auto found = beginnings_.find(call.cell_id);
  return found != beginnings_.end() ? found->second : std::span<const Instant>{};
}

void RestoreTimes::check(Evidence& evidence, const Call& call, Duration end) const {
  // The first may be in a kernel that an earlier call had started.
  constexpr std::size_t most_restores = 4;
  const auto restores = of(call);
  if (restores.size() > most_restores) {
    evidence.report(call.step, "it had a checkpoint loaded by more than three new kernels");
  }
  const OwnerHistory& owner = evidence.owners().at(call.target);
  for (const Instant began : restores) {
    // The call's clock starts again when the restore has ended.
    const auto turn = std::ranges::upper_bound(call.turns, began);
    const Duration ended = turn != call.turns.end() ? turn->time : end;
    const Duration moved = std::max(began.time, load_last_moved(owner, ended));
    // The host's end takes the restore's output as a disk job, and that too counts as a move.
    const int waits =
        evidence.faults().struck({Fault::Kind::state_dir_slow}, began.time, ended) ? 2 : 1;
    const Duration bound = waits * operation_bound(evidence, call, moved, ended);
    if (const Duration took = ended - moved - evidence.faults().suspended(call.host, moved, ended);
        took > bound + evidence.truth().tolerance) {
      evidence.report(call.step, "its restore took " + describe(took) +
                                     " after it last moved, past the bound of " + describe(bound));
    }
  }
}

} // namespace holdfast::faults
