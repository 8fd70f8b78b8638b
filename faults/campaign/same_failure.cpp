#include "faults/campaign/same_failure.hpp"

#include "faults/scenario/shrinker.hpp"
#include "faults/sim/simulator.hpp"

namespace holdfast::faults {
namespace {

// How many schedules a smaller scenario gets to show the same failure.
constexpr std::uint64_t schedules_per_cut = 8;

// Without this, a `get` that fails after a lost kernel would shrink to one that nobody ever set.
std::string outcome_of(const Result& result) {
  const KernelReport& kernel = result.kernel;
  return to_json({.status = result.status,
                  .ran = result.ran,
                  .error = result.error_code == ErrorCode::exception ? result.error : "",
                  .error_code = result.error_code,
                  .kernel = {.mode = kernel.mode,
                             .state_reset = kernel.state_reset,
                             .state_lost = kernel.state_lost,
                             .ended = kernel.ended,
                             .cause = kernel.cause}});
}

/// What stays the same while steps are cut: no step numbers, times or cell ids.
std::string reason_for(const History& history, const Violation& violation) {
  std::string what = violation.what;
  if (violation.step) {
    const std::string prefix = describe_step(history, *violation.step);
    what.erase(0, what.starts_with(prefix) ? prefix.size() : 0);
  }
  if (violation.promise == "expect" && violation.step) {
    const auto& result = history.calls.at(*violation.step).result;
    const bool varies = what.starts_with(": cell_id") || what.starts_with(": duration_seconds");
    return what.substr(0, varies ? what.find(", got") : what.size()) +
           (result ? outcome_of(*result) : "");
  }
  std::erase_if(what,
                [](char letter) { return letter == '.' || (letter >= '0' && letter <= '9'); });
  return std::string(violation.promise) + what;
}

std::optional<Violation> violation_for(const Scenario& scenario, const std::string& reason) {
  try {
    const History history = simulate(scenario);
    for (Violation& violation : check(history)) {
      if (reason_for(history, violation) == reason) {
        return std::move(violation);
      }
    }
    return std::nullopt;
  } catch (const UsageError&) {
    // A cut can leave a cell running for longer than the simulator allows.
    return std::nullopt;
  }
}

} // namespace

std::optional<Failure> shrink_to_same_failure(Scenario scenario) {
  const History history = simulate(scenario);
  const std::vector<Violation> violations = check(history);
  if (violations.empty()) {
    return std::nullopt;
  }
  Violation violation = violations.front();
  const std::string reason = reason_for(history, violation);
  for (StepIndex index = 0; index < scenario.steps.size(); ++index) {
    scenario.steps[index].observed.clear();
    if (violation.promise != "expect" || violation.step != index) {
      scenario.steps[index].expect.clear();
    }
  }
  scenario = shrink(std::move(scenario), [&](Scenario& candidate) {
    for (std::uint64_t other_seed = 1; other_seed <= schedules_per_cut; ++other_seed) {
      if (auto same = violation_for(candidate, reason)) {
        violation = std::move(*same);
        return true;
      }
      candidate.seed = other_seed;
    }
    return false;
  });
  return Failure{std::move(scenario), std::move(violation)};
}

} // namespace holdfast::faults
