#include "faults/checks/evidence.hpp"

#include "protocol/schema/wording.hpp"

#include <array>

namespace holdfast::faults {
namespace {

struct Checker {
  std::string_view promise;
  void (*check)(Evidence&);
};

constexpr auto checkers = std::to_array<Checker>({
    {"no_hang", check_no_hang},
    {"no_silent_loss", check_no_silent_loss},
    {"no_false_loss", check_no_false_loss},
    {"at_most_once", check_at_most_once},
    {"isolation", check_isolation},
    {"authority", check_authority},
    {"recovers", check_recovers},
    {"no_leak", check_no_leak},
    {"honest_restore", check_honest_restore},
    {"no_unasked_kill", check_no_unasked_kill},
    {"orderly_end", check_orderly_end},
    {"last_output", check_last_output},
    {"orphan_output", check_orphan_output},
    {"own_result", check_own_result},
    {"silent_link", check_silent_link},
    {"working_link", check_working_link},
    {"warm_link", check_warm_link},
    {"max_kernels", check_max_kernels},
    {"masking", check_masking},
    {"directory", check_directory},
    {"whole_or_absent", check_whole_or_absent},
    {"whole_output", check_whole_output},
    {"expect", check_expectations},
});

} // namespace

std::vector<Violation> check(const History& history) {
  Evidence evidence(history);
  for (const Checker& checker : checkers) {
    evidence.begin(checker.promise);
    checker.check(evidence);
  }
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
