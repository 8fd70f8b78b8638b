#include "tools/sim/tally_report.hpp"

#include "protocol/base/json_tree.hpp"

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

Json tally_json(const Tally& tally, const std::vector<SavedFailure>& failures,
                double wall_seconds) {
  Json json = json_object();
  json["runs"] = tally.runs;
  json["violations"] = tally.violations;
  json["cells"] = tally.cells;
  json["wall_seconds"] = json_number(std::round(wall_seconds * 1e6) / 1e6);
  json["simulated_seconds"] = json_number(std::round(tally.simulated_seconds * 1e3) / 1e3);
  json["history_hash"] = to_hex(tally.history_hash);
  Json& probes = json["probes"] = Json::object();
  for (const auto& [name, count] : tally.probes.counts()) {
    probes[name] = count;
  }
  Json& entries = json["failures"] = Json::array();
  for (const SavedFailure& saved : failures) {
    entries.push_back({{"name", saved.failure.scenario.name},
                       {"promise", saved.failure.violation.promise},
                       {"what", saved.failure.violation.what},
                       {"steps", saved.failure.scenario.steps.size()},
                       {"file", saved.file.string()},
                       {"replay", saved.replay}});
  }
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
         (tally.violations == 0 ? "All nine promises held.\n"
                                : std::to_string(tally.violations) + " runs broke a promise.\n");
}

} // namespace holdfast::sim
