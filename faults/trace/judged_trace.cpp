#include "faults/trace/judged_trace.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

HistoryEvent remark(Instant when, std::string_view what, const Call* call, Facts facts = {}) {
  return {when,
          {},
          {"scenario", what, call != nullptr ? call->target.owner.name() : "",
           call != nullptr ? call->cell_id : "", std::move(facts)}};
}

void add_steps(const History& history, std::vector<HistoryEvent>& events) {
  bool healing = false;
  for (const auto& [index, call] : history.calls) {
    if (call.healed && !std::exchange(healing, true)) {
      events.push_back(remark(call.made, "healing_began", nullptr));
    } else if (index < history.scenario_steps && !call.cell_id.empty()) {
      const auto step = static_cast<std::int64_t>(index + 1);
      events.push_back(remark(call.made, "step_began", &call, {{"step", step}}));
    }
  }
}

// The player notes a fault before it knows whether the target can produce it.
void mark_skipped(const History& history, std::vector<HistoryEvent>& events) {
  auto injection = history.injections.begin();
  for (HistoryEvent& entry : events) {
    if (entry.event.what == "fault_struck" && injection != history.injections.end()) {
      if (const auto& skipped = (injection++)->skipped) {
        entry.event.what = "fault_skipped";
        entry.event.facts.emplace_back("reason", *skipped);
      }
    }
  }
}

HistoryEvent verdict(const History& history, const Violation& violation) {
  const auto found = violation.step ? history.calls.find(*violation.step) : history.calls.end();
  const Call* call = found == history.calls.end() ? nullptr : &found->second;
  const Duration time =
      call == nullptr || call->answers.empty() ? history.duration : call->answers.front().time;
  return remark({UINT64_MAX, time}, "promise_broken", call,
                {{"promise", std::string(violation.promise)}, {"what", violation.what}});
}

} // namespace

std::string judged_trace_text(const History& history, const std::vector<Violation>& violations) {
  History judged{.name = history.name, .seed = history.seed, .events = history.events};
  mark_skipped(history, judged.events);
  add_steps(history, judged.events);
  for (const Violation& violation : violations) {
    judged.events.push_back(verdict(history, violation));
  }
  std::ranges::stable_sort(judged.events, {}, &HistoryEvent::when);
  return trace_text(judged);
}

} // namespace holdfast::faults
