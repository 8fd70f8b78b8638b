#include "tools/sim/timeline_page.hpp"

#include "actors/common/history_facts.hpp"
#include "faults/trace/judged_trace.hpp"
#include "protocol/base/json_text.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/base/trace_line.hpp"
#include "protocol/schema/wording.hpp"
#include "tools/sim/story.hpp"

namespace holdfast::sim {
namespace {

std::string event_json(const faults::TracedEvent& event) {
  return trace_line(event.time, event.host, event);
}

} // namespace

void TimelinePage::add(std::string_view title, const faults::TraceFile& trace,
                       const std::vector<std::string>& story,
                       const std::set<BackendAddress>& machines) {
  Json addresses = Json::object();
  for (const BackendAddress& machine : machines) {
    addresses[backend_label(machine)] = printable(machine.uri);
  }
  Json run{{"title", printable(trace.scenario.empty() ? title : trace.scenario)},
           {"judged", trace.replayed},
           {"damaged_lines", trace.damaged_lines},
           {"addresses", std::move(addresses)},
           {"story", story}};
  if (trace.wall_time) {
    run["wall_time"] = *trace.wall_time;
  }
  runs_.push_back(with_member(json_text(run), "events", json_array(trace.events, event_json)));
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
  // Escape each '<', so that nothing in the data can end its element or begin another.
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
