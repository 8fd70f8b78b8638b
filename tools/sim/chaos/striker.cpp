#include "tools/sim/chaos/striker.hpp"

#include "faults/scenario/fault_traits.hpp"
#include "protocol/schema/wording.hpp"

namespace holdfast::sim::chaos {
namespace {

/// A strike waits until the host knows that the cell has started, so that the result does not
/// depend on a race. Over a link that an earlier fault still holds, it waits only this long.
constexpr Duration time_to_hear_of_start = std::chrono::seconds{3};

} // namespace

void Striker::on_event(std::string_view what, const std::string& owner, const std::string& cell) {
  if (what == "cell_received") {
    latest_owner_ = owner;
    Counts& counts = owners_.try_emplace(owner, Counts{owners_.size()}).first->second;
    if (const auto strike = plan_.draw(counts.owner, ++counts.cells)) {
      marked_.emplace(cell, MarkedCell{*strike, owner, counts.cells});
    }
    return;
  }
  const auto found = marked_.find(cell);
  if (found == marked_.end()) {
    return;
  }
  found->second.sent |= what == "cell_sent";
  found->second.started |= what == "cell_started";
  if (what == "cell_settled") {
    // This includes a cell that was to be struck at its start, and never came that far.
    carry_out(marked_.extract(found).mapped(), "after");
  }
}

void Striker::on_held(const std::string& kernel) {
  for (auto& [id, cell] : marked_) {
    if (cell.strike.at_start && cell.sent && target_.kernel_of(cell.owner) == kernel) {
      cell.held_since = target_.clock().now();
    }
  }
}

bool Striker::strike_held_cells() {
  bool all_struck = true;
  for (auto next = marked_.begin(); next != marked_.end();) {
    const auto entry = next++;
    const MarkedCell& cell = entry->second;
    if (!cell.held_since) {
      continue;
    }
    if (cell.started || target_.clock().now() > *cell.held_since + time_to_hear_of_start) {
      carry_out(marked_.extract(entry).mapped(), "at the start of");
    } else {
      all_struck = false;
    }
  }
  return all_struck;
}

void Striker::carry_out(const MarkedCell& cell, std::string_view moment) {
  const bool struck = target_.strike(cell.strike.fault, cell.owner);
  reports_.append("holdfast-sim: ").append(faults::name_of(cell.strike.fault.kind));
  reports_.append(" ").append(moment).append(" cell " + std::to_string(cell.number));
  reports_.append(" of " + in_quotes(cell.owner) + (struck ? "\n" : " found no kernel\n"));
}

void Striker::inject(const faults::Fault& fault, const std::optional<std::string>& owner) {
  const std::string& victim = owner ? *owner : latest_owner_;
  const std::string name(faults::name_of(fault.kind));
  if (!target_.strike(fault, victim)) {
    throw UsageError(in_quotes(name) + " needs a live kernel, and " +
                     (victim.empty() ? "no cell has run" : in_quotes(victim) + " has none"));
  }
  reports_.append("holdfast-sim: " + name + " on demand\n");
}

} // namespace holdfast::sim::chaos
