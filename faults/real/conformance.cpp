#include "faults/real/conformance.hpp"

#include "faults/scenario/dice.hpp"
#include "faults/scenario/fault_traits.hpp"
#include "faults/sim/simulator.hpp"

#include <algorithm>
#include <set>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t plain_seeds = 100;
constexpr std::uint64_t most_seeds = 5000;
/// Allowed on top of the lag that was measured, for the delays that were not.
constexpr Duration unmeasured_lag = 100ms;

std::string outcome_of(const Call& call) {
  if (!call.result) {
    return "no result";
  }
  const KernelReport& kernel = call.result->kernel;
  return std::string(name_of(call.result->status)) + ", ran " +
         std::string(name_of(call.result->ran)) + (kernel.reused ? ", reused" : "") +
         (kernel.state_lost ? ", state_lost" : "") +
         (kernel.cause ? " (" + std::string(name_of(*kernel.cause)) + ")" : "");
}

Scenario without_skips(const RealRun& run) {
  Scenario scenario = run.scenario;
  for (const Strike& strike : run.history.strikes) {
    if (!strike.skipped) {
      continue;
    }
    Step& step = scenario.steps.at(strike.step);
    const Fault& skipped = strike.fault;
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
class Slowed {
public:
  Slowed(const Scenario& original, std::uint64_t seed, Duration lag)
      : dice_(seed), lag_(lag / dice_.pick({1, 1, 4, 32})),
        odds_(dice_.pick({1U, 2U, 4U})), scenario_{original.name, seed, original.settings} {
    for (const Step& step : original.steps) {
      if (const Duration pause = delay(); pause != Duration{} && dice_.one_in(2)) {
        scenario_.steps.push_back({.kind = Step::Kind::wait, .pause = pause});
      }
      places_.push_back(scenario_.steps.size());
      scenario_.steps.push_back(slow(step));
    }
  }

  [[nodiscard]] const Scenario& scenario() const { return scenario_; }
  [[nodiscard]] StepIndex place_of(StepIndex original) const { return places_[original]; }

private:
  Duration delay() { return dice_.one_in(odds_) ? dice_.up_to(lag_) : Duration{}; }

  void slow(Fault& fault) {
    fault.after += delay();
    const bool takes_time_to_end =
        fault.kind >= Fault::Kind::container_restart && fault.kind <= Fault::Kind::container_remove;
    if (takes_time_to_end || duration_of(fault) != Duration{}) {
      fault.lasts = duration_of(fault) + delay();
    }
  }

  Step slow(Step step) {
    slow(step.fault);
    for (Fault& fault : step.during) {
      slow(fault);
    }
    // A stall stands for the time that a connection, an interpreter or an answer takes.
    for (const std::string_view moment : {"turn_began", "cell_sent", "link_broken"}) {
      if (const Duration time = delay(); step.is_call() && time != Duration{}) {
        step.during.push_back({.kind = Fault::Kind::ssh_stall, .at = moment, .lasts = time});
      }
    }
    // A real cell stands still while a fault lands.
    for (const bool first : {true, false}) {
      if (const Duration time = delay(); step.kind == Step::Kind::cell && time != Duration{}) {
        step.actions.insert(first ? step.actions.begin() : step.actions.end(),
                            {.kind = Action::Kind::sleep, .duration = time});
      }
    }
    // A busy machine acts late on a deadline, and a cell may end first.
    if (step.kind == Step::Kind::cell) {
      step.request.timeout = step.request.timeout.value_or(scenario_.settings.timeout) +
                             std::min(delay(), unmeasured_lag);
    }
    return step;
  }

  Dice dice_;
  Duration lag_;
  std::size_t odds_;
  Scenario scenario_;
  std::vector<StepIndex> places_;
};

Violation stranger(const History& history, StepIndex step, const std::set<std::string>& simulated) {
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
    const Slowed slowed(scenario, comparison.seeds, plain ? Duration{} : run.lag + unmeasured_lag);
    const History history = simulate(slowed.scenario());
    for (auto entry = unmatched.begin(); entry != unmatched.end();) {
      auto& [step, simulated] = *entry;
      if (const auto call = history.calls.find(slowed.place_of(step));
          call != history.calls.end()) {
        simulated.insert(outcome_of(call->second));
      }
      const bool matched = simulated.contains(outcome_of(run.history.calls.at(step)));
      comparison.as_written += matched && plain ? 1 : 0;
      entry = matched ? unmatched.erase(entry) : std::next(entry);
    }
  }
  for (const auto& [step, simulated] : unmatched) {
    comparison.strangers.push_back(stranger(run.history, step, simulated));
  }
  return comparison;
}

} // namespace holdfast::faults
