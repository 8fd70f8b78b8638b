#include "faults/checks/evidence.hpp"

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

/// The longest silence that the docs allow before a link is dropped, with a second to spare.
Duration allowed_silence(const Settings& settings) {
  return std::clamp<Duration>(settings.connect_timeout / 2, 2s, 7s) + 1500ms + 1s;
}

/// The cell that `link`'s host was following at the time `closed`, if any.
const CellHistory* cell_on(const OwnerHistory& owner, const Truth::Link& link, Duration closed) {
  const auto later = std::ranges::lower_bound(
      owner.cells, closed, {}, [](const CellHistory& cell) { return cell.turn().time; });
  const CellHistory* cell = later == owner.cells.begin() ? nullptr : &*std::prev(later);
  return cell != nullptr && cell->call->host == link.host && cell->run() != nullptr ? cell
                                                                                    : nullptr;
}

/// Whether a stall was over in time for another command's late bytes to count as a sign of life.
bool others_came_late(const Evidence& evidence, const Truth::Link& link, Duration from,
                      Duration to) {
  const auto came_after_stall = [&](const Truth::Link& other) {
    const auto first = std::ranges::upper_bound(other.heard, from + 1s);
    return other.host == link.host && other.target.backend == link.target.backend &&
           first != other.heard.end() && *first < to;
  };
  return evidence.faults().struck({Fault::Kind::ssh_stall}, from, to) &&
         std::ranges::any_of(evidence.truth().links, came_after_stall);
}

} // namespace

/// A host that follows a cell closes a command that has answered and then falls silent.
void check_silent_link(Evidence& evidence) {
  using enum Fault::Kind;
  const FaultTimes& faults = evidence.faults();
  const Duration allowed = allowed_silence(evidence.settings());
  for (const Truth::Link& link : evidence.truth().links) {
    const Duration closed = link.closed.value_or(never);
    for (auto heard = link.heard.begin(); heard != link.heard.end(); ++heard) {
      const Duration next = std::next(heard) == link.heard.end() ? closed : *std::next(heard);
      const CellHistory* cell = next - *heard > allowed
                                    ? cell_on(evidence.owners().at(link.target), link, *heard + 1ns)
                                    : nullptr;
      if (cell == nullptr || evidence.truth().namespaces[cell->run()->space].throwaway) {
        continue;
      }
      const Duration from = std::max(*heard, cell->run()->started);
      const Duration to = std::min(next, end_of(*cell->call));
      // On a slow link, other commands' traffic counts as a sign of life. A slow disk delays the
      // answer. A pause makes other commands' traffic late too, so the silence may start over once.
      const bool starts_over = faults.struck({container_pause}, from, to) ||
                               others_came_late(evidence, link, from, std::min(to, from + allowed));
      const Duration restart = starts_over ? allowed : Duration{};
      if (to - from > allowed + restart + faults.suspended(link.host, from, to) &&
          !faults.struck({slow_link, state_dir_slow}, from, to)) {
        evidence.report(cell->call->step, "its link was silent for " + describe(to - from) +
                                              ", and its host went on waiting for it");
      }
    }
  }
}

} // namespace holdfast::faults
