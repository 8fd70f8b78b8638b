#include "tools/sim/replay_report.hpp"

#include "protocol/model/json_text.hpp"
#include "protocol/settings/wording.hpp"
#include "tools/sim/story.hpp"

#include <numeric>

namespace holdfast::sim {
namespace {

using namespace faults;

std::string violation_json(const Violation& violation) {
  JsonObject json;
  json.text("promise", violation.promise).text("what", replace_invalid_utf8(violation.what));
  if (violation.step) {
    json.count("step", *violation.step + 1);
  }
  return json.finish();
}

std::string skip_json(const Strike* strike) {
  return JsonObject{}
      .count("step", strike->step + 1)
      .text("fault", name_of(strike->fault.kind))
      .text("reason", strike->skipped.value_or(""))
      .finish();
}

std::string unstruck_json(const History& history) {
  std::vector<std::string> entries;
  const auto unstruck = faults_that_never_struck(history);
  for (StepIndex step = 0; step < unstruck.size(); ++step) {
    for (const Fault& fault : unstruck[step]) {
      JsonObject json;
      json.count("step", step + 1).text("fault", name_of(fault.kind));
      if (!fault.at.empty()) {
        json.text("at", fault.at);
      } else if (history.steps[step].is_call()) {
        json.seconds("at", fault.after);
      }
      entries.push_back(json.finish());
    }
  }
  return json_array(entries, std::identity{});
}

std::string step_json(const History& history, StepIndex step) {
  JsonObject json;
  json.count("step", step + 1)
      .text("kind", step_names()[static_cast<std::size_t>(history.steps[step].kind)]);
  if (const auto found = history.calls.find(step); found != history.calls.end()) {
    const Call& call = found->second;
    json.raw("result", call.result          ? to_json(*call.result)
                       : call.reply.empty() ? "null"
                                            : call.reply);
  }
  return json.finish();
}

} // namespace

std::vector<const Strike*> Replay::skips() const {
  std::vector<const Strike*> found;
  for (const Strike& strike : history.strikes) {
    if (strike.skipped) {
      found.push_back(&strike);
    }
  }
  return found;
}

std::string_view Replay::verdict() const {
  if (!violations.empty()) {
    return "broke";
  }
  return skips().empty() ? "held" : "skipped";
}

std::string replay_text(const Replay& replay) {
  std::string text = printable(replay.file) + ": " + printable(replay.history.name) + '\n' +
                     story_text(replay.history, replay.violations);
  if (const auto& comparison = replay.comparison) {
    text += "  The simulator gives " +
            std::to_string(comparison->outcomes - comparison->strangers.size()) + " of these " +
            std::to_string(comparison->outcomes) + " outcomes.\n";
  }
  const std::size_t skips = replay.skips().size();
  return text + "  " + std::string(replay.verdict()) +
         (replay.verdict() == "skipped"
              ? ' ' + counted(skips, "fault") + "; `expect` is not judged from there on\n"
              : "\n");
}

std::string replay_json(const Replay& replay) {
  const History& history = replay.history;
  std::vector<StepIndex> steps(history.scenario_steps);
  std::iota(steps.begin(), steps.end(), StepIndex{});
  JsonObject json;
  json.text("file", replace_invalid_utf8(replay.file))
      .text("name", history.name)
      .count("seed", history.seed)
      .text("verdict", replay.verdict())
      .raw("violations", json_array(replay.violations, violation_json))
      .raw("skipped", json_array(replay.skips(), skip_json))
      .raw("never_struck", unstruck_json(history))
      .raw("steps", json_array(steps, [&](StepIndex step) { return step_json(history, step); }))
      .seconds("seconds", history.duration)
      .text("history_hash", to_hex(hash_of(history)));
  if (const auto& comparison = replay.comparison) {
    json.raw("comparison",
             JsonObject{}
                 .count("outcomes", comparison->outcomes)
                 .count("matched", comparison->outcomes - comparison->strangers.size())
                 .count("matched_as_written", comparison->as_written)
                 .count("seeds", comparison->seeds)
                 .finish());
  }
  return json.finish();
}

} // namespace holdfast::sim
