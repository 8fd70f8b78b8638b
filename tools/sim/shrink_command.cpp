#include "faults/campaign/same_failure.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "faults/scenario/whole_file.hpp"
#include "tools/sim/output.hpp"
#include "tools/sim/story.hpp"

#include <iostream>

namespace holdfast::sim {

int shrink_command(const Options& options) {
  const std::string& file = options.files.at(0);
  faults::Scenario scenario = faults::read_scenario(file);
  scenario.seed = options.seed.value_or(scenario.seed);
  const faults::Failure failure = faults::about_file(file, [&] {
    auto shrunk = faults::shrink_to_same_failure(scenario);
    if (!shrunk) {
      throw UsageError("it does not fail in the simulator with seed " +
                       std::to_string(scenario.seed) + ", so there is nothing to shrink");
    }
    return std::move(*shrunk);
  });
  write_output(options, faults::scenario_text(failure.scenario));
  std::cerr << "shrunk from " << counted(scenario.steps.size(), "step") << " to "
            << failure.scenario.steps.size() << "; " << failure.violation.promise
            << " still breaks\n  " << printable(failure.violation.what) << '\n';
  return exit_code::held;
}

} // namespace holdfast::sim
