#include "faults/campaign/failure_file.hpp"
#include "faults/real/real_target.hpp"
#include "faults/scenario/dice.hpp"
#include "faults/scenario/generator.hpp"
#include "faults/scenario/whole_file.hpp"
#include "faults/soak/footprint.hpp"
#include "faults/soak/parts.hpp"
#include "faults/trace/judged_trace.hpp"

#include <algorithm>
#include <set>

namespace holdfast::soak {
namespace {

using namespace faults;
using namespace std::chrono_literals;

/// Every cell takes at least this long. Without it, the harness would be the busiest process.
constexpr Duration cell_time = 200ms;

struct Size {
  std::size_t cells = 0;
  /// One step in this many is a fault, or has some.
  std::size_t fault_odds = 0;
  /// The caller waits for one cell in this many, so that sessions have some queued.
  std::size_t cells_ahead = 0;
};

Size size_of_round(const Plan& plan, Wire wire) {
  if (plan.brief) {
    return {30, 3, 6};
  }
  // There each exchange starts a process, so cells come at a fraction of the rate.
  return wire == Wire::files ? Size{300, 20, 41} : Size{1500, 50, 101};
}

Climate busy_climate(const Restrictions& restrictions, const Plan& plan, std::uint64_t seed) {
  const std::size_t sessions = plan.brief ? 5 : 20;
  Climate climate = draw_climate(seed, restrictions);
  climate.places.clear();
  while (climate.places.size() < sessions) {
    climate.places.push_back({{"s" + std::to_string(climate.places.size())}});
  }
  climate.faults = restrictions.faults;
  climate.fault_odds = 1;
  climate.longest = 2s;
  // The drawn ones suit a few sessions on an idle machine.
  climate.settings.connect_timeout = Settings{}.connect_timeout;
  climate.settings.timeout = 5s;
  climate.settings.max_kernels = std::max(climate.settings.max_kernels, sessions - 2);
  climate.settings.wire = plan.brief ? Wire::stream : climate.settings.wire;
  return climate;
}

Scenario draw_round(const RealTarget& target, const Plan& plan, std::uint64_t seed) {
  const Climate stormy = busy_climate(target.restrictions(), plan, seed);
  const std::size_t sessions = stormy.places.size();
  Climate calm = stormy;
  calm.faults.clear();
  const Size size = size_of_round(plan, stormy.settings.wire.value());
  Scenario scenario{"soak " + std::to_string(seed), seed, stormy.settings};
  Dice dice(seed);
  for (std::size_t cells = 0; cells < size.cells;) {
    const bool storm = dice.one_in(size.fault_odds);
    Step step = draw_step(storm ? stormy : calm, dice.bits());
    if (step.kind == Step::Kind::wait || (!storm && step.kind != Step::Kind::cell)) {
      continue;
    }
    step.background = step.is_call();
    if (step.kind == Step::Kind::cell) {
      step.place = stormy.places[cells % sessions];
      step.actions.push_back({.kind = Action::Kind::sleep, .duration = cell_time});
      step.background = ++cells % size.cells_ahead != 0;
    }
    scenario.steps.push_back(std::move(step));
  }
  return target.without_impossible_faults(std::move(scenario));
}

/// How many sessions had a call open, on average, until the last of the scenario's was made.
double busy_sessions(const History& history) {
  Duration end{};
  for (const auto& [step, call] : history.calls) {
    end = call.healed ? end : std::max(end, call.made.time);
  }
  std::vector<const Call*> calls;
  for (const auto& [step, call] : history.calls) {
    calls.push_back(&call);
  }
  std::ranges::sort(calls, {}, &Call::made);
  std::map<Target, Duration> counted_until;
  Duration busy{};
  for (const Call* call : calls) {
    const Instant over =
        call->answers.empty() ? call->excused.value_or(call->made) : call->answers.front();
    Duration& counted = counted_until[call->target];
    const Duration from = std::max(counted, call->made.time);
    counted = std::max(from, std::min(over.time, end));
    busy += counted - from;
  }
  return to_seconds(busy) / to_seconds(end);
}

struct Totals {
  std::size_t rounds = 0;
  std::size_t cells = 0;
  std::size_t faults = 0;
  std::set<Fault::Kind> kinds;
  std::size_t violations = 0;
  std::size_t leftovers = 0;
};

void judge(const RealRun& run, const Plan& plan, Totals& totals, Findings& findings) {
  const History& history = run.history;
  const std::vector<Violation> found = check(history);
  std::size_t faults = 0;
  for (const Strike& strike : history.strikes) {
    if (!strike.skipped) {
      ++faults;
      totals.kinds.insert(strike.fault.kind);
    }
  }
  const auto cells = static_cast<std::size_t>(
      std::ranges::count_if(history.truth.runs, [&](const Truth::Run& one) {
        return one.step < history.scenario_steps;
      }));
  ++totals.rounds;
  totals.cells += cells;
  totals.faults += faults;
  totals.violations += found.size();
  totals.leftovers += history.truth.leftovers.size();
  findings.note("seed " + std::to_string(history.seed) + ", on " +
                (history.settings.wire == Wire::files ? "files: " : "stream: ") +
                std::to_string(cells) + " cells ran in " +
                std::to_string(history.truth.namespaces.size()) + " kernels under " +
                std::to_string(faults) + " faults in " + amount(to_seconds(history.duration), "s") +
                ", with " + amount(busy_sessions(history), "sessions") + " busy");
  if (found.empty()) {
    return;
  }
  for (const Violation& violation :
       std::span(found).first(std::min<std::size_t>(5, found.size()))) {
    findings.note(std::string(violation.promise) + " broke: " + violation.what);
  }
  Failure failure{run.scenario, found.front()};
  failure.scenario.name +=
      " on " + std::string(history.settings.backend.kind == BackendKind::ssh ? "ssh" : "docker");
  const SavedFailure saved = save_failure(std::move(failure), plan.failures);
  write_file(saved.file.native() + "l", judged_trace_text(history, found));
  findings.note("the round is in " + saved.file.string() + ", and its history beside it");
}

} // namespace

void random_faults(BackendKind backend, const Plan& plan, Findings& findings) {
  const RealTarget target(backend, find_holdfast());
  Totals totals;
  const Stopwatch stopwatch;
  do {
    judge(target.play(draw_round(target, plan, plan.seed + totals.rounds)), plan, totals, findings);
  } while (stopwatch.seconds() < to_seconds(plan.fault_time));
  findings.check(totals.cells > 0 && totals.faults > 0,
                 std::to_string(totals.cells) + " cells ran under " +
                     std::to_string(totals.faults) + " faults of " +
                     std::to_string(totals.kinds.size()) + " kinds, in " +
                     amount(stopwatch.seconds(), "s"));
  findings.check(totals.violations == 0,
                 "every promise holds: " + std::to_string(totals.violations) + " violations");
  findings.check(totals.leftovers == 0, "nothing is left running");
}

} // namespace holdfast::soak
