// Prints how the checkers' time grows with the length of a history.
#include "faults/checks/checks.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "faults/sim/simulator.hpp"

#include <ctime>
#include <iostream>
#include <limits>
#include <utility>

namespace holdfast::faults {
namespace {

/// The processor time that judging takes, for one owner whose every round has a fault, a loss, a
/// job, a queue and a close.
double seconds_to_check(std::size_t rounds) {
  Scenario scenario = parse_scenario(R"({"format": 2, "settings": {"max_kernels": 1}, "steps": [
    {"cell": {"session": "a", "do": [{"job": 0.001, "prints": "score"}, {"at_exit": 0.01}]},
     "background": true},
    {"cell": {"session": "a", "do": [{"tool": "echo"}]},
     "during": [{"at": "cell_started", "fault": "ssh_drop"}]},
    {"fault": "kill"},
    {"cell": {"session": "a", "do": []}},
    {"cell": {"session": "b", "do": []}},
    {"close": "b"}]})");
  std::vector<Step> round = std::exchange(scenario.steps, {});
  for (std::size_t number = 0; number < rounds; ++number) {
    round[0].actions[0].text = "score " + std::to_string(number);
    scenario.steps.insert(scenario.steps.end(), round.begin(), round.end());
  }
  const History history = simulate(scenario);
  std::clock_t least = std::numeric_limits<std::clock_t>::max();
  for (int repeat = 0; repeat < 5; ++repeat) {
    const std::clock_t began = std::clock();
    if (!check(history).empty()) {
      throw std::logic_error("the benchmark's scenario broke a promise");
    }
    least = std::min(least, std::clock() - began);
  }
  return static_cast<double>(least) / CLOCKS_PER_SEC;
}

} // namespace
} // namespace holdfast::faults

int main() {
  using holdfast::faults::seconds_to_check;
  std::cout << "A history 16 times as long takes " << seconds_to_check(1600) / seconds_to_check(100)
            << " times as long to check\n";
}
