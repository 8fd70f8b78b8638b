#include "faults/real/conformance.hpp"

#include "faults/scenario/fault_traits.hpp"
#include "faults/scenario/prng.hpp"
#include "faults/sim/simulator.hpp"

#include <algorithm>
#include <set>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t plain_seeds = 100;
constexpr std::uint64_t most_seeds = 5000;
/// Added to the measured lag, to allow for delays that can't be measured.
constexpr Duration unmeasured_lag = 100ms;

std::string outcome_of(const Call& call) {
  if (!call.result) {
    return "no result";
  }
  const KernelReport& kernel = call.result->kernel;
  return std::string(name_of(call.result->status)) + ", ran " +
         std::string(name_of(call.result->ran)) + (kernel.reused ? ", reused" : "") +
         (kernel.state_lost ? ", state_lost" : "") + (kernel.restored ? ", restored" : "") +
         (kernel.cause ? " (" + std::string(name_of(*kernel.cause)) + ")" : "");
}

Scenario without_skips(const RealRun& run) {
  Scenario scenario = run.scenario;
  for (const Injection& injection : run.history.injections) {
    if (!injection.skipped) {
      continue;
    }
    Step& step = scenario.steps.at(injection.step);
    const Fault& skipped = injection.fault;
    std::erase_if(step.during, [&](const Fault& fault) {
      return fault.kind == skipped.kind && fault.at == skipped.at && fault.after == skipped.after;
    });
    if (interrupt_stands_in(skipped)) {
      (step.is_call() ? step.during.emplace_back() : step.fault) = {
          Fault::Kind::interrupt, skipped.at, skipped.after, std::nullopt, skipped.place};
    } else if (step.kind == Step::Kind::fault) {
      step = {.kind = Step::Kind::wait};
    }
  }
  return scenario;
}

/// A scenario in which things take a little longer, as they do on a real machine.
class DelayedScenario {
public:
  DelayedScenario(const Scenario& original, std::uint64_t seed, Duration lag)
      : prng_(seed), lag_(lag / prng_.pick({1, 1, 4, 32})),
        odds_(prng_.pick({1U, 2U, 4U})), scenario_{original.name, seed, original.settings} {
    scenario_.separate_machines = original.separate_machines;
    scenario_.hosts_without_checkpoints = original.hosts_without_checkpoints;
    for (Step step : original.steps) {
      if (const Duration pause = delay(); pause != Duration{} && prng_.one_in(2)) {
        scenario_.steps.push_back({.kind = Step::Kind::wait, .pause = pause});
      }
      let_faults_overtake(step);
      places_.push_back(scenario_.steps.size());
      scenario_.steps.push_back(slow(step));
    }
  }

  [[nodiscard]] const Scenario& scenario() const { return scenario_; }
  [[nodiscard]] StepIndex place_of(StepIndex original) const { return places_[original]; }

private:
  Duration delay() { return prng_.one_in(odds_) ? prng_.up_to(lag_) : Duration{}; }

  // A real host takes time to start, so a link fault that is timed from the call may come before
  // it. This moves such a fault into a step of its own.
  void let_faults_overtake(Step& step) {
    const Duration late_start = delay();
    const auto overtakes = [late_start](const Fault& fault) {
      return fault.at.empty() && fault.after < late_start &&
             (scope_of(fault.kind) == FaultScope::link || halts_a_machine(fault.kind));
    };
    for (Fault fault : step.during) {
      if (overtakes(fault)) {
        fault.after = {};
        fault.place = fault.place.value_or(step.place);
        scenario_.steps.push_back({.kind = Step::Kind::fault, .host = step.host, .fault = fault});
      }
    }
    std::erase_if(step.during, overtakes);
  }

  void slow(Fault& fault) {
    fault.after += delay();
    // A real machine takes time to come back, even from a restart that is meant to be instant.
    if (halts_a_machine(fault.kind) || duration_of(fault) != Duration{}) {
      fault.lasts = duration_of(fault) + delay();
    }
  }

  // An engine stops a container before it removes it, and a host may look in between.
  void stop_before_removal(Step& step) {
    std::vector<Fault> stops;
    for (Fault& fault : step.during) {
      if (const Duration time = fault.kind == Fault::Kind::container_remove ? delay() : Duration{};
          time != Duration{}) {
        Fault& stop = stops.emplace_back(fault);
        stop.kind = Fault::Kind::container_restart;
        stop.lasts = time;
        fault.after += time;
      }
    }
    step.during.insert(step.during.end(), stops.begin(), stops.end());
  }

  Step slow(Step step) {
    slow(step.fault);
    for (Fault& fault : step.during) {
      slow(fault);
    }
    stop_before_removal(step);
    // A stall stands for the time that a connection, an interpreter or an answer takes.
    for (const std::string_view moment : {"turn_began", "cell_sent", "link_broken"}) {
      if (const Duration time = delay(); step.is_call() && time != Duration{}) {
        step.during.push_back({.kind = Fault::Kind::ssh_stall, .at = moment, .lasts = time});
      }
    }
    // A real cell is held while a fault takes effect, which a sleep at either end imitates.
    for (const bool first : {true, false}) {
      if (const Duration time = delay(); step.kind == Step::Kind::cell && time != Duration{}) {
        step.actions.insert(first ? step.actions.begin() : step.actions.end(),
                            {.kind = Action::Kind::sleep, .duration = time});
      }
    }
    // A busy machine acts late on a deadline, and a cell may end first.
    if (step.kind == Step::Kind::cell) {
      step.request.timeout =
          timeout_of(step, scenario_.settings) + std::min(delay(), unmeasured_lag);
    }
    return step;
  }

  Prng prng_;
  Duration lag_;
  std::size_t odds_;
  Scenario scenario_;
  std::vector<StepIndex> places_;
};

Violation unmatched_outcome(const History& history, StepIndex step,
                            const std::set<std::string>& simulated) {
  std::string what = describe_step(history, step) + ": it got `" +
                     outcome_of(history.calls.at(step)) + "`, and the simulator only";
  for (const std::string& outcome : simulated) {
    what.append(outcome == *simulated.begin() ? " `" : " or `").append(outcome).append("`");
  }
  return {"conformance", what, step};
}

} // namespace

Comparison compare_with_simulator(const RealRun& run) {
  // For each real outcome that is still to be matched, what the simulator has given instead.
  std::map<StepIndex, std::set<std::string>> unmatched;
  for (const auto& [step, call] : run.history.calls) {
    if (step < run.history.scenario_steps && call.result) {
      unmatched[step];
    }
  }
  Comparison comparison{.outcomes = unmatched.size()};
  const Scenario scenario = without_skips(run);
  while (!unmatched.empty() && comparison.seeds < most_seeds) {
    throw_if_interrupted();
    const bool plain = ++comparison.seeds <= plain_seeds;
    const DelayedScenario delayed(scenario, comparison.seeds,
                                  plain ? Duration{} : run.lag + unmeasured_lag);
    const History history = simulate(delayed.scenario());
    for (auto entry = unmatched.begin(); entry != unmatched.end();) {
      auto& [step, simulated] = *entry;
      if (const auto call = history.calls.find(delayed.place_of(step));
          call != history.calls.end()) {
        simulated.insert(outcome_of(call->second));
      }
      const bool matched = simulated.contains(outcome_of(run.history.calls.at(step)));
      comparison.as_written += matched && plain ? 1 : 0;
      entry = matched ? unmatched.erase(entry) : std::next(entry);
    }
  }
  for (const auto& [step, simulated] : unmatched) {
    comparison.unmatched.push_back(unmatched_outcome(run.history, step, simulated));
  }
  return comparison;
}

} // namespace holdfast::faults
