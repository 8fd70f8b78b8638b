#include "faults/checks/evidence.hpp"

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

// From the contract, not from the limits that the actors use.
constexpr Duration slack = 5s;

/// When the last of those that were ahead of `cell` could have been done, by `until` at the latest.
Duration released_at(const Evidence& evidence, const CellStory& cell, Duration until) {
  const Target& target = cell.call->target;
  Duration latest = cell.call->made.time;
  const auto wait_for = [&](Duration time) { latest = std::max(latest, std::min(time, until)); };
  for (const CellStory& other : evidence.cells().at(target)) {
    if (&other != &cell && other.call->settled && other.call->settled->time <= until) {
      wait_for(other.call->settled->time);
    }
    if (const Truth::Run* run = other.run();
        &other != &cell && run != nullptr && run->started <= until) {
      wait_for(run->started + evidence.timeout(other) + slack);
    }
  }
  for (const auto& [step, other] : evidence.history().calls) {
    const bool ahead = other.target.owner.session == target.owner.session && &other != cell.call &&
                       other.made.time <= until;
    if (ahead && evidence.history().steps[step].kind != Step::Kind::cell) {
      // A look at an orphan may hold the turn after its caller has been told `running`.
      wait_for(
          (other.answers.empty() ? other.excused.value_or(other.made) : other.answers[0]).time +
          evidence.settings().connect_timeout);
    } else if (ahead && other.excused) {
      wait_for(other.excused->time);
    }
  }
  for (const Strike& strike : evidence.history().strikes) {
    const bool ends_host =
        strike.fault.kind == Fault::Kind::host_crash || strike.fault.kind == Fault::Kind::host_exit;
    wait_for(ends_host && strike.began <= until ? strike.began + slack : Duration{});
  }
  return latest;
}

void check_cell_times(Evidence& evidence, const CellStory& cell) {
  const Call& call = *cell.call;
  const Duration connect = evidence.settings().connect_timeout;
  const Duration tolerance = evidence.truth().tolerance;
  if (!call.settled) {
    return;
  }
  const Duration end = call.answers.empty() || call.result->status == Status::running
                           ? call.settled->time
                           : call.answers[0].time;
  const Duration turn = call.turns.empty() ? end : call.turns.back().time;
  const Duration bound = connect + evidence.timeout(cell) + slack;
  // Behind an orphan that never ends in time, the turn never comes.
  const bool never_had_turn = call.result && call.result->ran == Ran::no &&
                              end <= released_at(evidence, cell, end) + connect + slack;
  if (end - turn > bound + tolerance && !never_had_turn) {
    evidence.report(call.step, "it took " + describe(end - turn) +
                                   " from its turn, past the bound of " + describe(bound));
  }
  // It may wait that long for a slot, and again to find out about an orphan.
  if (turn > call.made.time + 2 * connect + slack + tolerance) {
    if (const Duration late = turn - released_at(evidence, cell, turn);
        late > 2 * connect + slack + tolerance) {
      evidence.report(call.step,
                      "its turn came " + describe(late) + " after those ahead were done");
    }
  }
}

} // namespace

void check_no_hang(Evidence& evidence) {
  const History& history = evidence.history();
  for (const std::string& what : history.breakdowns) {
    evidence.report(std::nullopt, "a breakdown: " + what);
  }
  if (!history.stuck.empty()) {
    std::string who = "the run is stuck. These wait:";
    for (const std::string& line : history.stuck) {
      who += "\n    " + line;
    }
    evidence.report(std::nullopt, who);
  }
  for (const auto& [step, call] : history.calls) {
    if (call.open() || call.answers.size() > 1) {
      evidence.report(step, "it got " + std::to_string(call.answers.size()) + " answers");
    }
    if (call.result && call.result->status == Status::running &&
        !history.steps[step].request.wait) {
      evidence.report(step, "it got `running` without having asked to `wait`");
    }
  }
  for (const auto& [target, cells] : evidence.cells()) {
    for (const CellStory& cell : cells) {
      check_cell_times(evidence, cell);
    }
  }
}

} // namespace holdfast::faults
