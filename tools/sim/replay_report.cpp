#include "tools/sim/replay_report.hpp"

#include "protocol/base/json_tree.hpp"
#include "protocol/schema/answer_json.hpp"
#include "protocol/schema/wording.hpp"
#include "tools/sim/story.hpp"

namespace holdfast::sim {
namespace {

using namespace faults;

Json violations_json(const std::vector<Violation>& violations) {
  Json entries = Json::array();
  for (const Violation& violation : violations) {
    entries.push_back({{"promise", violation.promise}, {"what", violation.what}});
    if (violation.step) {
      entries.back()["step"] = *violation.step + 1;
    }
  }
  return entries;
}

Json skips_json(const Replay& replay) {
  Json entries = Json::array();
  for (const auto& [step, reason] : replay.history.skipped_calls) {
    const auto kind = static_cast<std::size_t>(replay.history.steps[step].kind);
    entries.push_back({{"step", step + 1}, {"call", step_names()[kind]}, {"reason", reason}});
  }
  for (const Injection* injection : replay.skips()) {
    entries.push_back({{"step", injection->step + 1},
                       {"fault", name_of(injection->fault.kind)},
                       {"reason", injection->skipped.value_or("")}});
  }
  return entries;
}

Json unstruck_json(const History& history) {
  Json entries = Json::array();
  const auto unstruck = faults_that_never_struck(history);
  for (StepIndex step = 0; step < unstruck.size(); ++step) {
    for (const Fault& fault : unstruck[step]) {
      entries.push_back({{"step", step + 1}, {"fault", name_of(fault.kind)}});
      if (!fault.at.empty()) {
        entries.back()["at"] = fault.at;
      } else if (history.steps[step].is_call()) {
        entries.back()["at"] = json_seconds(fault.after);
      }
    }
  }
  return entries;
}

Json steps_json(const History& history) {
  Json entries = Json::array();
  for (StepIndex step = 0; step < history.scenario_steps; ++step) {
    entries.push_back({{"step", step + 1},
                       {"kind", step_names()[static_cast<std::size_t>(history.steps[step].kind)]}});
    if (const auto found = history.calls.find(step); found != history.calls.end()) {
      const Call& call = found->second;
      entries.back()["result"] = call.result          ? json_of(*call.result)
                                 : call.reply.empty() ? Json()
                                                      : Json::parse(call.reply);
    }
  }
  return entries;
}

} // namespace

std::vector<const Injection*> Replay::skips() const {
  std::vector<const Injection*> found;
  for (const Injection& injection : history.injections) {
    if (injection.skipped) {
      found.push_back(&injection);
    }
  }
  return found;
}

std::string_view Replay::verdict() const {
  if (!violations.empty()) {
    return "broke";
  }
  return skips().empty() && history.skipped_calls.empty() ? "held" : "skipped";
}

std::string replay_text(const Replay& replay) {
  std::string text = printable(replay.file) + ": " + printable(replay.history.name) + '\n' +
                     story_text(replay.history, replay.violations);
  if (const auto& comparison = replay.comparison) {
    text += "  The simulator gives " +
            std::to_string(comparison->outcomes - comparison->unmatched.size()) + " of these " +
            std::to_string(comparison->outcomes) + " outcomes.\n";
  }
  const std::size_t faults = replay.skips().size();
  const std::size_t calls = replay.history.skipped_calls.size();
  const std::string skips = (calls > 0 ? counted(calls, "call") : "") +
                            (calls > 0 && faults > 0 ? " and " : "") +
                            (faults > 0 ? counted(faults, "fault") : "");
  return text + "  " + std::string(replay.verdict()) +
         (replay.verdict() == "skipped" ? ' ' + skips + "; `expect` is not judged from there on\n"
                                        : "\n");
}

Json replay_json(const Replay& replay) {
  const History& history = replay.history;
  Json json = json_object();
  json["file"] = replay.file;
  json["name"] = history.name;
  json["seed"] = history.seed;
  json["verdict"] = replay.verdict();
  json["violations"] = violations_json(replay.violations);
  json["skipped"] = skips_json(replay);
  json["never_struck"] = unstruck_json(history);
  json["steps"] = steps_json(history);
  json["seconds"] = json_seconds(history.duration);
  json["history_hash"] = to_hex(hash_of(history));
  if (const auto& comparison = replay.comparison) {
    json["comparison"] = {{"outcomes", comparison->outcomes},
                          {"matched", comparison->outcomes - comparison->unmatched.size()},
                          {"matched_as_written", comparison->as_written},
                          {"seeds", comparison->seeds}};
  }
  return json;
}

} // namespace holdfast::sim
