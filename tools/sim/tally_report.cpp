#include "tools/sim/tally_report.hpp"

#include "protocol/settings/wording.hpp"

#include <cmath>

namespace holdfast::sim {

using namespace faults;

std::vector<SavedFailure> save_failures(const Tally& tally, const std::string& directory) {
  std::vector<SavedFailure> saved;
  for (const Failure& failure : tally.failures) {
    saved.push_back(save_failure(shrink_failure(failure), directory));
  }
  return saved;
}

JsonObject tally_json(const Tally& tally, const std::vector<SavedFailure>& failures,
                      double wall_seconds) {
  JsonObject probes;
  for (const auto& [name, count] : tally.probes.counts()) {
    probes.count(name, count);
  }
  const auto failure_json = [](const SavedFailure& saved) {
    return JsonObject{}
        .text("name", saved.failure.scenario.name)
        .text("promise", saved.failure.violation.promise)
        .text("what", saved.failure.violation.what)
        .count("steps", saved.failure.scenario.steps.size())
        .text("file", replace_invalid_utf8(saved.file.string()))
        .text("replay", replace_invalid_utf8(saved.replay))
        .finish();
  };
  JsonObject json;
  json.count("runs", tally.runs)
      .count("violations", tally.violations)
      .count("cells", tally.cells)
      .number("wall_seconds", std::round(wall_seconds * 1e6) / 1e6)
      .number("simulated_seconds", std::round(tally.simulated_seconds * 1e3) / 1e3)
      .text("history_hash", to_hex(tally.history_hash))
      .raw("probes", probes.finish())
      .raw("failures", json_array(failures, failure_json));
  return json;
}

std::string tally_text(const Tally& tally, const std::vector<SavedFailure>& failures,
                       double wall_seconds) {
  const auto whole = [](double number) { return std::to_string(std::llround(number)); };
  std::string text;
  for (const SavedFailure& saved : failures) {
    text += describe(saved) + '\n';
  }
  return text + std::to_string(tally.runs) + " runs, " + std::to_string(tally.cells) + " cells, " +
         whole(tally.simulated_seconds) + " simulated seconds in " +
         describe(from_seconds(wall_seconds)) + " (" +
         whole(static_cast<double>(tally.runs) / wall_seconds) + " runs a second); history hash " +
         to_hex(tally.history_hash) + '\n' +
         (tally.violations == 0 ? "All eight promises held.\n"
                                : std::to_string(tally.violations) + " runs broke a promise.\n");
}

} // namespace holdfast::sim
