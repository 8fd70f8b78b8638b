#include "faults/campaign/same_failure.hpp"

#include "faults/sim/simulator.hpp"

namespace holdfast::faults {
namespace {

// How the call ended is part of a failure's identity. Otherwise a `get` that fails after a lost
// kernel would shrink to a `get` of a variable that was never set.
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

/// Identifies a violation across cuts, so it leaves out step numbers, times and cell ids.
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
  const History history = simulate(scenario);
  for (Violation& violation : check(history)) {
    if (reason_for(history, violation) == reason) {
      return std::move(violation);
    }
  }
  return std::nullopt;
}

} // namespace

std::optional<Failure> shrink_to_same_failure(Scenario scenario) {
  const History history = simulate(scenario);
  const std::vector<Violation> violations = check(history);
  if (violations.empty()) {
    return std::nullopt;
  }
  const Violation& violation = violations.front();
  const std::string reason = reason_for(history, violation);
  for (StepIndex index = 0; index < scenario.steps.size(); ++index) {
    scenario.steps[index].observed.clear();
    if (violation.promise != "expect" || violation.step != index) {
      scenario.steps[index].expect.clear();
    }
  }
  return shrink_failure({std::move(scenario), violation}, [&](const Scenario& candidate) {
    return violation_for(candidate, reason);
  });
}

} // namespace holdfast::faults
