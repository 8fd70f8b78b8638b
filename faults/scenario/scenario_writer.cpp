#include "faults/scenario/json_place.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "faults/scenario/whole_file.hpp"
#include "protocol/machines/history_facts.hpp"

namespace holdfast::faults {
namespace {

Json number(double value) {
  const auto whole = static_cast<std::int64_t>(value);
  return static_cast<double>(whole) == value ? Json(whole) : Json(value);
}

Json seconds(Duration duration) {
  return number(to_seconds(duration));
}

/// One line with a blank after each comma and colon, as a person would type it.
std::string spaced(const Json& value) { // NOLINT(misc-no-recursion)
  if (value.is_primitive()) {
    return value.dump();
  }
  std::string text;
  for (const auto& member : value.items()) {
    text += text.empty() ? "" : ", ";
    text += value.is_object() ? Json(member.key()).dump() + ": " : "";
    text += spaced(member.value());
  }
  return value.is_object() ? "{" + text + "}" : "[" + text + "]";
}

void add_place(Json& object, const Place& place) {
  object["session"] = place.owner.session;
  if (place.owner.child) {
    object["child"] = *place.owner.child;
  }
  if (place.backend) {
    object["backend"] = place.backend->uri;
  }
}

void add_if(Json& object, const char* key, bool wanted, Json value = true) {
  if (wanted) {
    object[key] = std::move(value);
  }
}

template <class Value>
void add_given(Json& object, const char* key, const std::optional<Value>& value) {
  if (value) {
    object[key] = *value;
  }
}

void add_given(Json& object, const char* key, const std::optional<Duration>& time) {
  if (time) {
    object[key] = seconds(*time);
  }
}

Json action_json(const Action& action) {
  using enum Action::Kind;
  const std::string name(action_names()[static_cast<std::size_t>(action.kind)]);
  if (action.kind == exit || action.kind == pad) {
    return {{name, action.count}};
  }
  Json object{{name, action.kind == sleep ? seconds(action.duration) : Json(action.text)}};
  if (action.kind == set) {
    object["to"] = Json::parse(action.value);
  }
  add_if(object, "stubborn", action.stubborn);
  add_if(object, action.kind == tool ? "at_once" : "times", action.count != 1, action.count);
  return object;
}

Json names_of(const std::vector<Tool>& tools) {
  Json names = Json::array();
  for (const Tool& tool : tools) {
    names.push_back(tool.name);
  }
  return names;
}

void add_cell(Json& cell, const Step& step) {
  const CellRequest& request = step.request;
  cell["do"] = Json::array();
  for (const Action& action : step.actions) {
    cell["do"].push_back(action_json(action));
  }
  add_if(cell, "reset", request.reset);
  add_given(cell, "timeout", request.timeout);
  if (request.on_timeout) {
    cell["on_timeout"] = name_of(*request.on_timeout);
  }
  if (request.on_unreachable) {
    cell["on_unreachable"] = name_of(*request.on_unreachable);
  }
  add_given(cell, "python", request.python);
  add_given(cell, "cwd", request.cwd);
  const Json tools = names_of(request.tools);
  add_if(cell, "tools", tools != names_of(tools_called_by(step.actions)), tools);
  add_given(cell, "max_tool_calls", request.max_tool_calls);
  add_if(cell, "stream", step.stream);
}

void add_fault(Json& object, const Fault& fault) {
  object["fault"] = name_of(fault.kind);
  add_given(object, "for", fault.lasts);
  add_if(object, "wipe", fault.wipe);
  if (fault.place) {
    add_place(object, *fault.place);
  }
  add_if(object, "inferred", fault.inferred);
}

Json during_json(const Fault& fault) {
  Json object{{"at", fault.at.empty() ? seconds(fault.after) : Json(fault.at)}};
  add_if(object, "after", !fault.at.empty() && fault.after != Duration{}, seconds(fault.after));
  add_fault(object, fault);
  return object;
}

Json call_json(const Step& step) {
  Json call = Json::object();
  add_place(call, step.place);
  if (step.kind == Step::Kind::cell) {
    add_cell(call, step);
  }
  add_given(call, "wait", step.request.wait);
  return call.size() == 1 ? call["session"] : call;
}

std::string step_text(const Step& step) {
  const std::string name(step_names()[static_cast<std::size_t>(step.kind)]);
  Json head = Json::object();
  if (step.kind == Step::Kind::fault) {
    add_fault(head, step.fault);
  } else if (step.is_call()) {
    head[name] = call_json(step);
  } else {
    head[name] = step.kind == Step::Kind::wait ? seconds(step.pause) : Json(true);
  }
  add_if(head, "host", step.host != 1, step.host);
  add_if(head, "background", step.background);
  std::string text = spaced(head);
  text.pop_back();
  const auto add_line = [&](const std::string& key, const Json& value) {
    text += ",\n   \"" + key + "\": " + spaced(value);
  };
  if (!step.during.empty()) {
    Json during = Json::array();
    std::ranges::transform(step.during, std::back_inserter(during), during_json);
    add_line("during", during);
  }
  if (!step.expect.empty()) {
    add_line("expect", Json::parse(step.expect));
  }
  if (!step.observed.empty()) {
    add_line("observed", Json::parse(step.observed));
  }
  return text + "}";
}

Json settings_json(const Settings& settings) {
  const Settings plain = default_settings();
  const Facts plain_facts = settings_facts(plain);
  Json object = Json::object();
  add_if(object, "backend", settings.backend != plain.backend, settings.backend.uri);
  for (const auto& setting : settings_facts(settings)) {
    if (std::ranges::count(plain_facts, setting) == 0) {
      const auto* fraction = std::get_if<double>(&setting.second);
      object[std::string(setting.first)] =
          fraction != nullptr
              ? number(*fraction)
              : std::visit([](const auto& value) { return Json(value); }, setting.second);
    }
  }
  add_if(object, "tools_module", settings.tools_module != plain.tools_module,
         settings.tools_module);
  return object;
}

} // namespace

std::string scenario_text(const Scenario& scenario) {
  Json head{{"format", scenario_format}, {"name", scenario.name}};
  add_if(head, "seed", scenario.seed != Scenario{}.seed, scenario.seed);
  std::string text = spaced(head);
  text.pop_back();
  if (const Json settings = settings_json(scenario.settings); !settings.empty()) {
    text += ",\n \"settings\": " + spaced(settings);
  }
  text += ",\n \"steps\": [";
  for (const Step& step : scenario.steps) {
    text += (&step == scenario.steps.data() ? "\n  " : ",\n  ") + step_text(step);
  }
  return text + "]}\n";
}

void write_scenario(const Scenario& scenario, const std::filesystem::path& file) {
  write_file(file, scenario_text(scenario));
}

} // namespace holdfast::faults
