#include "faults/checks/checks.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "faults/sim/simulator.hpp"
#include "protocol/settings/wording.hpp"
#include "tools/sim/commands.hpp"

#include <fstream>
#include <iostream>

namespace holdfast::sim {

int replay_command(const Options& options) {
  bool held = true;
  for (const std::string& file : options.files) {
    faults::Scenario scenario = faults::read_scenario(file);
    scenario.seed = options.seed.value_or(scenario.seed);
    const faults::History history = faults::simulate(scenario);
    const auto violations = faults::check(history);
    std::cout << printable(file) << (violations.empty() ? ": held\n" : ": broke\n");
    for (const faults::Violation& violation : violations) {
      std::cout << "  " << violation.promise << ": " << violation.what << '\n';
    }
    if (options.trace && !(std::ofstream(*options.trace) << faults::trace_text(history)).flush()) {
      throw UsageError("can't write " + printable(*options.trace));
    }
    held = held && violations.empty();
  }
  return held ? exit_code::held : exit_code::broken;
}

} // namespace holdfast::sim
