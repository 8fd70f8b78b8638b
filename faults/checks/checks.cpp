#include "faults/checks/evidence.hpp"

#include "protocol/settings/wording.hpp"

#include <array>

namespace holdfast::faults {

std::span<const std::string_view> promise_names() {
  static constexpr auto names =
      std::to_array<std::string_view>({"no_hang", "no_silent_loss", "no_false_loss", "at_most_once",
                                       "isolation", "authority", "recovers", "no_leak"});
  return names;
}

std::vector<Violation> check(const History& history) {
  // In the order of the names.
  constexpr std::array checkers{check_no_hang,      check_no_silent_loss, check_no_false_loss,
                                check_at_most_once, check_isolation,      check_authority,
                                check_recovers,     check_no_leak};
  Evidence evidence(history);
  for (std::size_t index = 0; index < checkers.size(); ++index) {
    evidence.begin(promise_names()[index]);
    checkers.at(index)(evidence);
  }
  evidence.begin("expect");
  check_expectations(evidence);
  return evidence.take_violations();
}

std::string describe_step(const History& history, StepIndex step) {
  const Step& told = history.steps[step];
  std::string what(step_names()[static_cast<std::size_t>(told.kind)]);
  if (told.is_call()) {
    what += " of " + printable(told.place.owner.name());
  }
  if (step < history.scenario_steps) {
    return "step " + std::to_string(step + 1) + " (" + what + ")";
  }
  return (history.calls.at(step).healed ? "the healed phase's " : "an injected ") + what;
}

} // namespace holdfast::faults
