#include "faults/checks/checks.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "faults/scenario/whole_file.hpp"
#include "faults/sim/simulator.hpp"
#include "faults/trace/judged_trace.hpp"
#include "protocol/settings/wording.hpp"
#include "tools/sim/commands.hpp"
#include "tools/sim/story.hpp"
#include "tools/sim/timeline_page.hpp"

#include <iostream>

namespace holdfast::sim {

int replay_command(const Options& options) {
  bool held = true;
  TimelinePage page;
  for (const std::string& file : options.files) {
    faults::Scenario scenario = faults::read_scenario(file);
    scenario.seed = options.seed.value_or(scenario.seed);
    const faults::History history = faults::simulate(scenario);
    const auto violations = faults::check(history);
    std::cout << printable(file) << ": " << printable(scenario.name) << '\n'
              << story_text(history, violations) << (violations.empty() ? "  held\n" : "  broke\n");
    if (options.trace) {
      faults::write_file(*options.trace, faults::judged_trace_text(history, violations));
    }
    if (options.html) {
      page.add(file, history, violations);
    }
    held = held && violations.empty();
  }
  if (options.html) {
    faults::write_file(*options.html, page.html());
  }
  return held ? exit_code::held : exit_code::broken;
}

} // namespace holdfast::sim
