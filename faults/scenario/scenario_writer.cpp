#include "faults/scenario/json_place.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "faults/scenario/whole_file.hpp"
#include "protocol/base/trace_line.hpp"
#include "protocol/schema/request_reader.hpp"
#include "protocol/schema/setting_table.hpp"

namespace holdfast::faults {
namespace {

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

void add_given(Json& object, const char* key, const std::optional<Duration>& time) {
  if (time) {
    object[key] = json_seconds(*time);
  }
}

Json action_json(const Action& action) {
  using enum Action::Kind;
  const std::string name(action_names()[static_cast<std::size_t>(action.kind)]);
  if (action.kind == exit || action.kind == pad) {
    return {{name, action.count}};
  }
  const bool timed = action.kind == sleep || action.kind == at_exit || action.kind == job;
  Json object{{name, timed ? json_seconds(action.duration) : Json(action.text)}};
  add_if(object, "prints", action.kind == job && !action.text.empty(), action.text);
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
  for (const auto& [name, value] : cell_option_values(request)) {
    cell[name] = json_of(value);
  }
  const Json tools = names_of(request.tools);
  add_if(cell, "tools", tools != names_of(tools_called_by(step.actions)), tools);
  add_if(cell, "stream", step.stream);
  add_if(cell, "whole", step.whole);
}

void add_cargo(Json& call, const Cargo& cargo) {
  add_if(call, "name", !cargo.name.empty(), cargo.name);
  add_if(call, "to", !cargo.text.empty(), cargo.text);
  add_if(call, "bytes", cargo.bytes > 0, cargo.bytes);
  add_if(call, "disk", cargo.disk != Cargo::Disk::sound,
         disk_names()[static_cast<std::size_t>(cargo.disk)]);
}

void add_fault(Json& object, const Fault& fault) {
  object["fault"] = name_of(fault.kind);
  add_given(object, "for", fault.lasts);
  add_if(object, "wipe", fault.wipe);
  add_if(object, "force", fault.force);
  using enum Fault::Kind;
  add_if(object, "rate", fault.kind == slow_link, fault.rate);
  add_if(object, "bytes", fault.kind == output_cap, fault.bytes);
  add_if(object, "by", fault.kind == clock_jump || fault.kind == state_dir_slow,
         json_seconds(fault.by));
  add_if(object, "far", fault.far);
  add_if(object, "asleep", fault.asleep);
  add_if(object, "actor", fault.kind == actor_throws,
         actor_names()[static_cast<std::size_t>(fault.actor)]);
  if (fault.place) {
    add_place(object, *fault.place);
  }
  add_if(object, "inferred", fault.inferred);
}

Json during_json(const Fault& fault) {
  Json object{{"at", fault.at.empty() ? json_seconds(fault.after) : Json(fault.at)}};
  add_if(object, "after", !fault.at.empty() && fault.after != Duration{},
         json_seconds(fault.after));
  add_fault(object, fault);
  return object;
}

Json call_json(const Step& step) {
  Json call = Json::object();
  add_place(call, step.place);
  if (step.kind == Step::Kind::cell) {
    add_cell(call, step);
  } else if (step.is_operation()) {
    add_cargo(call, step.cargo);
    return call;
  }
  add_given(call, "wait", step.request.wait);
  add_if(call, "force", step.force);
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
    head[name] = step.kind == Step::Kind::wait ? json_seconds(step.pause) : Json(true);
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
  const Facts plain = setting_values(default_settings(), Kept::in_scenarios);
  Json object = Json::object();
  for (const auto& setting : setting_values(settings, Kept::in_scenarios)) {
    if (std::ranges::count(plain, setting) == 0) {
      object[setting.first] = json_of(setting.second);
    }
  }
  return object;
}

} // namespace

std::string scenario_text(const Scenario& scenario) {
  Json head{{"format", scenario_format}, {"name", scenario.name}};
  add_if(head, "seed", scenario.seed != Scenario{}.seed, scenario.seed);
  add_if(head, "separate_machines", scenario.separate_machines);
  add_if(head, "hosts_without_checkpoints", !scenario.hosts_without_checkpoints.empty(),
         scenario.hosts_without_checkpoints);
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
