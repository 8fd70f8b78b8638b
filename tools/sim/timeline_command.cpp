#include "tools/sim/output.hpp"
#include "tools/sim/timeline_page.hpp"

namespace holdfast::sim {

int timeline_command(const Options& options) {
  TimelinePage page;
  page.add(options.files.at(0), faults::read_traces(options.files));
  write_output(options, page.html());
  return exit_code::held;
}

} // namespace holdfast::sim
