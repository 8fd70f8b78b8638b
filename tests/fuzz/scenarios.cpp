// The files that `holdfast-sim` reads. An input is a scenario, or a trace if it names an event.

#include "actors/common/history_facts.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "faults/scenario/whole_file.hpp"
#include "faults/trace/trace_file.hpp"
#include "tests/fuzz/inputs.hpp"
#include "tests/fuzz/json_checks.hpp"
#include "tests/fuzz/target.hpp"

#include <algorithm>

namespace holdfast::fuzz {
namespace {

using namespace faults;

template <class Parse> auto attempt(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const UsageError& error) {
    const std::string_view complaint = error.what();
    require_clean(complaint);
    require(!complaint.empty() && complaint.size() < 2000 && complaint.find('\n') == complaint.npos,
            "a complaint is one short line");
    return std::nullopt;
  }
}

// Comparing two written texts would miss whatever the writer leaves out of both.

auto parts_of(const Place& place) {
  return std::tuple(place.owner, place.backend);
}

auto parts_of(const Action& action) {
  return std::tie(action.kind, action.text, action.value, action.duration, action.count,
                  action.stubborn);
}

auto parts_of(const Fault& fault) {
  return std::tuple(fault.kind, fault.at, fault.after, fault.lasts, fault.wipe, fault.inferred,
                    fault.force, fault.place.has_value(), parts_of(fault.place.value_or(Place{})));
}

auto parts_of(const CellRequest& request) {
  return std::tie(request.reset, request.timeout, request.on_timeout, request.on_unreachable,
                  request.python, request.cwd, request.max_tool_calls, request.wait);
}

auto parts_of(const Step& step) {
  return std::tuple(step.kind, step.host, parts_of(step.place), parts_of(step.request), step.stream,
                    step.force, parts_of(step.fault), step.pause, step.background, step.expect,
                    step.observed);
}

auto parts_of(const Scenario& scenario) {
  return std::tuple(scenario.name, scenario.seed, settings_facts(scenario.settings),
                    scenario.settings.backend, scenario.settings.tools_module);
}

bool is_same_step(const Step& one, const Step& other) {
  const auto same = [](const auto& left, const auto& right) {
    return parts_of(left) == parts_of(right);
  };
  return same(one, other) && std::ranges::equal(one.actions, other.actions, same) &&
         std::ranges::equal(one.during, other.during, same) &&
         std::ranges::equal(one.request.tools, other.request.tools, {}, &Tool::name, &Tool::name);
}

void check_scenario(std::string_view input) {
  const auto scenario = attempt([&] { return parse_scenario(input); });
  if (!scenario)
    return;
  const std::string text = scenario_text(*scenario);
  require(is_json(text), "a written scenario is plain JSON");
  const auto again = attempt([&] { return parse_scenario(text); });
  require(again.has_value(), "a written scenario can be read");
  require(parts_of(*again) == parts_of(*scenario) &&
              std::ranges::equal(again->steps, scenario->steps, is_same_step),
          "writing a scenario loses nothing");
}

void check_trace(std::string_view input) {
  const auto trace = attempt([&] { return parse_trace(input); });
  if (!trace)
    return;
  const auto& events = trace->events;
  require(!events.empty() && events.front().time == Duration{}, "a trace begins at time zero");
  require(std::ranges::adjacent_find(events, std::greater_equal{}, &TracedEvent::time) ==
              events.end(),
          "each event is later than the one before");
  const std::string cut_off = std::string(input) + "\n{\"t\":1,\"actor\":\"ho";
  const TraceFile longer = parse_trace(cut_off);
  require(longer.events.size() == events.size() && longer.damaged_lines == trace->damaged_lines + 1,
          "a line that is cut off costs only itself");
}

} // namespace

void check(std::string_view input) {
  input.find("\"event\"") == input.npos ? check_scenario(input) : check_trace(input);
}

std::vector<std::string> seeds() {
  std::vector<std::string> texts{
      R"({"t":0,"host":"a","actor":"host","event":"trace","format":1,"wall_time":1700000000.5}
{"t":0.25,"host":"a","actor":"session","event":"cell_received","owner":"o","cell":"c","reset":true}
{"t":7,"host":"b","actor":"kernel","event":"cell_started"})",
      R"({"t":0,"actor":"replay","event":"trace","scenario":"s"}
{"t":1,"actor":"host","event":"cell_settled","status":"success"})",
      "\xEF\xBB\xBF// A comment.\r\n"
      R"({"format":1,"seed":7,"settings":{"backend":"ssh://me@[::1]:22","idle_timeout":"never"},
"steps":[{"cell":{"session":"a","backend":"cmd:env 'A=b c' \"d\"","python":"p","cwd":"/","wait":1e-3,
"tools":[{"name":"echo"}],"do":[{"set":"x","to":-1.5},{"pad":9}]},"observed":{"displays":[[{}]]},
"during":[{"at":1.5,"after":2,"fault":"kill","inferred":true},{"at":0,"fault":"interrupt","force":true}]},
{"interrupt":{"session":"a","force":true}}]})"};
  for (const auto& file : std::filesystem::directory_iterator(HOLDFAST_SOURCE "/scenarios"))
    texts.push_back(read_file(file, scenario_limits::file_bytes));
  return texts;
}

} // namespace holdfast::fuzz
