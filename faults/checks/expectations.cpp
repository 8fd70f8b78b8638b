#include "faults/checks/evidence.hpp"

#include <nlohmann/json.hpp>

namespace holdfast::faults {
namespace {

using Json = nlohmann::json;

std::string shown(const Json& value) {
  constexpr std::size_t longest = 200;
  const std::string text = value.dump(-1, ' ', true);
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

/// A null in `wanted` means that the key must be absent.
void compare(const Json& wanted, const Json& got, const std::string& prefix,
             std::vector<Mismatch>& found) {
  for (const auto& [key, value] : wanted.items()) {
    const Json actual = got.value(key, Json());
    if (key != "kernel" && !(key == "restored" && value.is_object() && actual.is_object()) &&
        value != actual) {
      found.push_back({prefix + key, shown(value), actual.is_null() ? "nothing" : shown(actual)});
    }
  }
}

/// As a scenario writes it: with every count, and the lost names alone, in order.
Json with_lost_names(const Restored& restored) {
  std::set<std::string> lost;
  for (const LostName& entry : restored.lost) {
    lost.insert(entry.name);
  }
  return {{"cell", restored.cell},
          {"cells_missed", restored.cells_missed},
          {"values_missed", restored.values_missed},
          {"names", restored.names},
          {"lost", lost}};
}

/// Whether a fault or a call was skipped before the call's answer. Its `expect` is then not judged,
/// because it may depend on what was skipped.
bool follows_a_skip(const History& history, const Call& call) {
  if (!history.skipped_calls.empty() && history.skipped_calls.begin()->first < call.step) {
    return true;
  }
  return std::ranges::any_of(history.injections, [&](const Injection& injection) {
    return injection.skipped && (call.answers.empty() || injection.step == call.step ||
                                 injection.began <= call.answers[0].time);
  });
}

} // namespace

std::vector<Mismatch> mismatches(const Call& call, const std::string& subset) {
  if (call.answers.empty()) {
    return {{"the answer", subset, "none"}};
  }
  const Json wanted = Json::parse(subset);
  const Json got = Json::parse(call.result ? to_json(*call.result) : call.reply);
  std::vector<Mismatch> found;
  compare(wanted, got, "", found);
  if (wanted.contains("kernel")) {
    compare(wanted.at("kernel"), got.at("kernel"), "kernel.", found);
    const Json restored = wanted.at("kernel").value("restored", Json());
    if (restored.is_object() && call.result->kernel.restored) {
      compare(restored, with_lost_names(*call.result->kernel.restored), "kernel.restored.", found);
    }
  }
  return found;
}

void check_expectations(Evidence& evidence) {
  for (const auto& [index, call] : evidence.history().calls) {
    const std::string& expect = evidence.history().steps[index].expect;
    if (expect.empty() || follows_a_skip(evidence.history(), call)) {
      continue;
    }
    for (const auto& [key, wanted, got] : mismatches(call, expect)) {
      evidence.report(
          index, std::string(key).append(": wanted ").append(wanted).append(", got ").append(got));
    }
  }
}

} // namespace holdfast::faults
