#include "tools/sim/timeline_page.hpp"

#include "faults/trace/judged_trace.hpp"
#include "protocol/machines/history_facts.hpp"
#include "protocol/model/json_text.hpp"
#include "protocol/model/json_view.hpp"
#include "protocol/settings/wording.hpp"
#include "tools/sim/story.hpp"

namespace holdfast::sim {
namespace {

std::string event_json(const faults::TracedEvent& event) {
  JsonObject json;
  json.seconds("t", event.time);
  if (!event.host.empty()) {
    json.text("host", event.host);
  }
  add_event(json, event);
  return json.finish();
}

} // namespace

void TimelinePage::add(std::string_view title, const faults::TraceFile& trace,
                       const std::vector<std::string>& story,
                       const std::set<BackendAddress>& machines) {
  JsonObject addresses;
  for (const BackendAddress& machine : machines) {
    addresses.text(backend_label(machine), printable(machine.uri));
  }
  JsonObject run;
  run.text("title", printable(trace.scenario.empty() ? title : trace.scenario))
      .flag("judged", trace.replayed)
      .count("damaged_lines", trace.damaged_lines)
      .raw("addresses", addresses.finish())
      .raw("story", json_array(story, json_string))
      .raw("events", json_array(trace.events, event_json));
  if (trace.wall_time) {
    run.number("wall_time", *trace.wall_time);
  }
  runs_.push_back(run.finish());
}

void TimelinePage::add(std::string_view file, const faults::History& history,
                       const std::vector<faults::Violation>& violations) {
  std::set<BackendAddress> machines;
  for (const auto& [step, call] : history.calls) {
    machines.insert(call.target.backend);
  }
  add(file, faults::parse_trace(faults::judged_trace_text(history, violations)),
      story_of_steps(history, violations), machines);
}

std::string TimelinePage::html() const {
  constexpr std::string_view slot = "RUNS_AS_JSON";
  const std::size_t at = page_template.find(slot);
  std::string page(page_template.substr(0, at));
  // Without a '<', nothing in the data can end its element or begin another.
  for (const char letter : json_array(runs_, std::identity{})) {
    if (letter == '<') {
      page.append("\\u003c");
    } else {
      page.append(1, letter);
    }
  }
  return page.append(page_template.substr(at + slot.size()));
}

} // namespace holdfast::sim
