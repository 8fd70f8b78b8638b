#include "faults/campaign/failure_file.hpp"

#include "faults/scenario/scenario_file.hpp"
#include "protocol/backends/shell_words.hpp"

#include <algorithm>

namespace holdfast::faults {

SavedFailure save_failure(Failure failure, const std::filesystem::path& directory) {
  std::string name = std::string(failure.violation.promise) + '-' + failure.scenario.name + ".json";
  std::ranges::replace(name, ' ', '-');
  std::error_code ignored;
  // An error here is ignored, because the write below then fails with a better message.
  std::filesystem::create_directories(directory, ignored);
  const std::filesystem::path file = directory / name;
  write_scenario(failure.scenario, file);
  return {std::move(failure), file, "holdfast-sim replay " + quote_word(file.string())};
}

std::string describe(const SavedFailure& saved) {
  const auto& [scenario, violation] = saved.failure;
  const std::size_t steps = scenario.steps.size();
  return std::string(violation.promise) + " broke in " + scenario.name + ", shrunk to " +
         std::to_string(steps) + (steps == 1 ? " step\n  " : " steps\n  ") + violation.what +
         "\n  " + saved.replay + '\n';
}

} // namespace holdfast::faults
