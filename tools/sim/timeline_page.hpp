#pragma once

#include "faults/checks/checks.hpp"
#include "faults/trace/trace_file.hpp"

#include <set>

namespace holdfast::sim {

/// One self-contained HTML page that shows one run, or offers a choice of several.
class TimelinePage {
public:
  /// Adds a trace. It holds only a digest of each backend address, so pass `machines` to label
  /// their lanes in full.
  void add(std::string_view title, const faults::TraceFile& trace,
           const std::vector<std::string>& story = {},
           const std::set<BackendAddress>& machines = {});
  /// Adds a replay. `file` is the title if the scenario has no name.
  void add(std::string_view file, const faults::History& history,
           const std::vector<faults::Violation>& violations);

  [[nodiscard]] std::string html() const;

private:
  /// The runs, each as JSON.
  std::vector<std::string> runs_;
};

/// The files in tools/sim/page as one text, which the build embeds.
extern const std::string_view page_template;

} // namespace holdfast::sim
