#include "faults/campaign/failure_file.hpp"
#include "faults/real/real_target.hpp"
#include "faults/scenario/generator.hpp"
#include "faults/scenario/prng.hpp"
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
  // On the `files` wire each exchange starts a process, so cells come at a fraction of the rate.
  return wire == Wire::files ? Size{300, 20, 41} : Size{1500, 50, 101};
}

ScenarioProfile busy_profile(const Restrictions& restrictions, const Plan& plan,
                             std::uint64_t seed) {
  const std::size_t sessions = plan.brief ? 5 : 20;
  ScenarioProfile profile = draw_profile(seed, restrictions);
  profile.places.clear();
  while (profile.places.size() < sessions) {
    profile.places.push_back({{"s" + std::to_string(profile.places.size())}});
  }
  profile.faults = restrictions.faults;
  profile.fault_odds = 1;
  profile.longest = 2s;
  // The drawn settings suit a few sessions on an idle machine, so they are relaxed here.
  profile.settings.connect_timeout = Settings{}.connect_timeout;
  profile.settings.timeout = 5s;
  profile.settings.max_kernels = std::max(profile.settings.max_kernels, sessions - 2);
  profile.settings.wire = plan.brief ? Wire::stream : profile.settings.wire;
  return profile;
}

Scenario draw_round(const RealTarget& target, const Plan& plan, std::uint64_t seed) {
  const ScenarioProfile faulty = busy_profile(target.restrictions(), plan, seed);
  const std::size_t sessions = faulty.places.size();
  ScenarioProfile fault_free = faulty;
  fault_free.faults.clear();
  const Size size = size_of_round(plan, faulty.settings.wire.value());
  Scenario scenario{"soak " + std::to_string(seed), seed, faulty.settings};
  Prng prng(seed);
  for (std::size_t cells = 0; cells < size.cells;) {
    const bool with_faults = prng.one_in(size.fault_odds);
    Step step = draw_step(with_faults ? faulty : fault_free, prng.bits());
    if (step.kind == Step::Kind::wait || (!with_faults && step.kind != Step::Kind::cell)) {
      continue;
    }
    step.background = step.is_call();
    if (step.kind == Step::Kind::cell) {
      step.place = faulty.places[cells % sessions];
      // Hundreds of long jobs would leave no processor for the host under test.
      for (Action& action : step.actions) {
        action.duration = action.kind == Action::Kind::job ? std::min(action.duration, cell_time)
                                                           : action.duration;
      }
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

struct RoundTotals {
  std::size_t rounds = 0;
  std::size_t cells = 0;
  std::size_t faults = 0;
  std::set<Fault::Kind> kinds;
  std::size_t violations = 0;
  std::size_t leftovers = 0;
};

void judge(const RealRun& run, const Plan& plan, RoundTotals& totals, Findings& findings) {
  const History& history = run.history;
  const std::vector<Violation> found = check(history);
  std::size_t faults = 0;
  for (const Injection& injection : history.injections) {
    if (!injection.skipped) {
      ++faults;
      totals.kinds.insert(injection.fault.kind);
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
  RoundTotals totals;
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
