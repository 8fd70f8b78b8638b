#include "faults/scenario/scenario_file.hpp"
#include "faults/scenario/whole_file.hpp"
#include "faults/trace/import.hpp"
#include "tools/sim/output.hpp"
#include "tools/sim/story.hpp"

#include <iostream>

namespace holdfast::sim {
namespace {

constexpr std::size_t listed_differences = 20;

void report(const faults::TraceFile& trace, const faults::Import& import) {
  if (trace.damaged_lines > 0) {
    std::cerr << "left out " << counted(trace.damaged_lines, "damaged or cut-off line") << '\n';
  }
  if (import.calls_left_out > 0) {
    std::cerr << "left out the first " << counted(import.calls_left_out, "call")
              << ", to fit the limits of a scenario\n";
  }
  std::cerr << "the simulator reproduces " << import.outcomes - import.differences.size() << " of "
            << counted(import.outcomes, "observed outcome") << '\n';
  std::size_t listed = 0;
  for (const auto& [step, mismatches] : import.differences) {
    if (listed++ == listed_differences) {
      std::cerr << "  a replay shows the rest\n";
      break;
    }
    std::cerr << "  step " << step + 1 << " is not reproduced";
    for (const faults::Mismatch& mismatch : mismatches) {
      std::cerr << "; " << mismatch.key << ": observed " << mismatch.wanted << ", got "
                << mismatch.got;
    }
    std::cerr << '\n';
  }
}

} // namespace

int import_command(const Options& options) {
  const faults::TraceFile trace = faults::read_traces(options.files);
  const faults::Import import =
      faults::about_file(options.files.at(0), [&] { return faults::import_trace(trace); });
  write_output(options, faults::scenario_text(import.scenario));
  report(trace, import);
  return exit_code::held;
}

} // namespace holdfast::sim
