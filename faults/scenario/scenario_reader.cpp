#include "faults/scenario/called_places.hpp"
#include "faults/scenario/fault_traits.hpp"
#include "faults/scenario/format_1.hpp"
#include "faults/scenario/json_place.hpp"
#include "faults/scenario/result_subset.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "faults/scenario/whole_file.hpp"
#include "protocol/schema/request_reader.hpp"
#include "protocol/schema/setting_table.hpp"
#include "protocol/schema/wording.hpp"

namespace holdfast::faults {
namespace {

template <class Value, class Read>
void read_if(const JsonPlace& object, std::string_view key, Value& value, Read read) {
  if (const auto member = object.find(key)) {
    value = std::invoke(read, member->field());
  }
}

/// Puts the value's path in front of an error that `read` throws.
template <class Read> auto at_place(const JsonPlace& place, Read read) {
  try {
    return read();
  } catch (const UsageError& error) {
    place.fail(error.what());
  }
}

Place read_place(const JsonPlace& object) {
  const std::string session = object.at("session").field().text();
  std::optional<std::string> child;
  read_if(object, "child", child, &InputField::text);
  Place place{at_place(object, [&] { return resolve_owner(session, child); })};
  if (const auto backend = object.find("backend")) {
    const std::string uri = backend->field().text();
    place.backend = at_place(*backend, [&] { return parse_backend(uri); });
  }
  return place;
}

std::string read_variable(const JsonPlace& place) {
  std::string name = place.field().word();
  const auto letter = [](char one) {
    return std::isalnum(static_cast<unsigned char>(one)) != 0 || one == '_';
  };
  if (!std::ranges::all_of(name, letter) ||
      std::isdigit(static_cast<unsigned char>(name[0])) != 0) {
    place.field().refuse("a variable's name of letters, digits and underscores");
  }
  return name;
}

void read_count(const JsonPlace& object, std::string_view key, std::size_t most, Action& action) {
  if (const auto count = object.find(key)) {
    action.count = count->count(1, most);
  }
}

Action read_action(const JsonPlace& object) {
  using enum Action::Kind;
  const std::size_t index = object.one_key_of(action_names(), "action");
  const std::string_view name = action_names()[index];
  const JsonPlace main = object.at(name);
  Action action{static_cast<Action::Kind>(index)};
  // The one other key that each action may have, in the order of the enum.
  constexpr std::array<std::string_view, 10> companions{"to", "", "times", "stubborn", "at_once",
                                                        "",   "", "",      "prints"};
  if (companions.at(index).empty()) {
    object.allow_keys({name});
  } else {
    object.allow_keys({name, companions.at(index)});
  }
  if (action.kind == set || action.kind == get) {
    action.text = read_variable(main);
  } else if (action.kind == print || action.kind == raise) {
    action.text = main.field().text();
    read_count(object, "times", scenario_limits::action_bytes / (action.text.size() + 1), action);
  } else if (action.kind == sleep || action.kind == at_exit || action.kind == job) {
    action.duration = main.field().seconds();
    read_if(object, "prints", action.text, &InputField::text);
    read_if(object, "stubborn", action.stubborn, &InputField::flag);
  } else if (action.kind == tool) {
    action.text = tool_names()[main.one_of(tool_names(), "tool")];
    read_count(object, "at_once", scenario_limits::calls_at_once, action);
  } else {
    action.count = main.count(0, action.kind == exit ? 255 : scenario_limits::action_bytes);
  }
  if (action.kind == set) {
    const JsonPlace value = object.at("to");
    if (!value.value().is_primitive()) {
      value.field().refuse("a string, a number, true, false or null");
    }
    action.value = value.value().dump();
  }
  return action;
}

Tool read_tool(const JsonPlace& place) {
  if (place.value().is_object()) {
    place.allow_keys({"name", "description", "parameters"});
  }
  const JsonPlace name = place.value().is_object() ? place.at("name") : place;
  return harness_tool(std::string(tool_names()[name.one_of(tool_names(), "tool")]));
}

void read_cell(const JsonPlace& cell, Step& step) {
  cell.allow_keys(
      cell_option_names({"session", "child", "backend", "do", "tools", "stream", "whole"}));
  step.place = read_place(cell);
  for (const JsonPlace& action : cell.at("do").items(scenario_limits::list_items)) {
    step.actions.push_back(read_action(action));
  }
  CellRequest& request = step.request;
  read_cell_options(request, [&](std::string_view name) {
    const auto member = cell.find(name);
    return member ? std::optional(member->field()) : std::nullopt;
  });
  read_if(cell, "stream", step.stream, &InputField::flag);
  read_if(cell, "whole", step.whole, &InputField::flag);
  if (const auto tools = cell.find("tools")) {
    for (const JsonPlace& tool : tools->items(tool_names().size())) {
      request.tools.push_back(read_tool(tool));
    }
  } else {
    request.tools = tools_called_by(step.actions);
  }
}

void read_operation(const JsonPlace& call, Step& step) {
  std::vector<std::string_view> keys{"session", "child", "backend", "disk"};
  if (step.names_variable()) {
    keys.emplace_back("name");
  }
  if (step.kind == Step::Kind::set) {
    keys.emplace_back("to");
  }
  if (step.kind != Step::Kind::get && !step.copies_variables()) {
    keys.emplace_back("bytes");
  }
  call.allow_keys(keys);
  step.place = read_place(call);
  if (step.kind == Step::Kind::fork && !step.place.owner.child) {
    call.fail("a fork needs a 'child'");
  }
  Cargo& cargo = step.cargo;
  if (step.names_variable()) {
    cargo.name = read_variable(call.at("name"));
  }
  read_if(call, "to", cargo.text, &InputField::text);
  if (const auto bytes = call.find("bytes")) {
    cargo.bytes = bytes->count(0, scenario_limits::action_bytes);
  }
  if (const auto disk = call.find("disk")) {
    cargo.disk = static_cast<Cargo::Disk>(disk->one_of(disk_names(), "disk"));
  }
}

/// A key that only some faults take.
struct FaultOption {
  std::string_view key;
  std::vector<Fault::Kind> takers;
};

const std::vector<FaultOption>& fault_options() {
  using enum Fault::Kind;
  static const std::vector<FaultOption> options{{"wipe", {container_restart}},
                                                {"force", {interrupt}},
                                                {"rate", {slow_link}},
                                                {"bytes", {output_cap}},
                                                {"by", {clock_jump, state_dir_slow}},
                                                {"far", {clock_jump}},
                                                {"asleep", {host_suspend}},
                                                {"actor", {actor_throws}}};
  return options;
}

void allow_fault_keys(const JsonPlace& object, std::vector<std::string_view> keys) {
  keys.insert(keys.end(), {"fault", "for", "inferred", "session", "child", "backend"});
  std::ranges::transform(fault_options(), std::back_inserter(keys), &FaultOption::key);
  object.allow_keys(keys);
}

void refuse_foreign_options(const JsonPlace& object, Fault::Kind kind) {
  for (const auto& [key, takers] : fault_options()) {
    if (object.find(key) && std::ranges::count(takers, kind) == 0) {
      const std::string first = in_quotes(name_of(takers.front()));
      object.fail(in_quotes(key) + " means nothing to " + in_quotes(name_of(kind)) + "; only " +
                  first +
                  (takers.size() == 1 ? " takes it"
                                      : " and " + in_quotes(name_of(takers.back())) + " take it"));
    }
  }
}

Duration read_signed_time(const JsonPlace& place) {
  if (!place.value().is_number() || place.value() >= 0) {
    return place.field().seconds();
  }
  const double seconds = place.value();
  if (-seconds > to_seconds(scenario_limits::total_wait)) {
    place.field().refuse("at most ten years, forwards or back");
  }
  return -from_seconds(-seconds);
}

void read_fault_options(const JsonPlace& object, Fault& fault) {
  read_if(object, "force", fault.force, &InputField::flag);
  read_if(object, "wipe", fault.wipe, &InputField::flag);
  read_if(object, "far", fault.far, &InputField::flag);
  read_if(object, "asleep", fault.asleep, &InputField::flag);
  if (const auto rate = object.find("rate")) {
    fault.rate = rate->count(scenario_limits::slowest_rate, scenario_limits::total_bytes);
  }
  if (const auto bytes = object.find("bytes")) {
    fault.bytes = bytes->count(scenario_limits::smallest_cap, scenario_limits::total_bytes);
  }
  if (const auto by = object.find("by")) {
    fault.by =
        fault.kind == Fault::Kind::clock_jump ? read_signed_time(*by) : by->field().seconds();
  }
  if (const auto actor = object.find("actor")) {
    fault.actor = static_cast<Fault::Actor>(actor->one_of(actor_names(), "actor"));
  }
}

Fault read_fault(const JsonPlace& object) {
  Fault fault{static_cast<Fault::Kind>(object.at("fault").one_of(fault_names(), "fault"))};
  const std::string name = in_quotes(name_of(fault.kind));
  if (object.find("for") && !can_last(fault.kind)) {
    object.fail("'for' means nothing to " + name + ", which happens in an instant");
  }
  refuse_foreign_options(object, fault.kind);
  read_fault_options(object, fault);
  read_if(object, "for", fault.lasts, &InputField::seconds);
  read_if(object, "inferred", fault.inferred, &InputField::flag);
  if (object.find("session") || object.find("child") || object.find("backend")) {
    fault.place = read_place(object);
  }
  return fault;
}

Fault read_during(const JsonPlace& object) {
  allow_fault_keys(object, {"at", "after"});
  Fault fault = read_fault(object);
  read_if(object, "after", fault.after, &InputField::seconds);
  if (const JsonPlace at = object.at("at"); at.value().is_number()) {
    fault.after += at.field().seconds();
  } else {
    fault.at = moment_names()[at.one_of(moment_names(), "protocol step")];
  }
  return fault;
}

void read_call(const JsonPlace& object, std::string_view name, Step& step) {
  object.allow_keys({name, "host", "during", "background", "expect", "observed"});
  const JsonPlace call = object.at(name);
  if (step.kind == Step::Kind::cell) {
    read_cell(call, step);
  } else if (step.is_operation()) {
    read_operation(call, step);
  } else if (call.value().is_string()) {
    step.place.owner = at_place(call, [&] { return resolve_owner(call.value(), std::nullopt); });
  } else {
    if (step.kind == Step::Kind::result) {
      call.allow_keys({"session", "child", "backend", "wait"});
    } else if (step.kind == Step::Kind::interrupt) {
      call.allow_keys({"session", "child", "backend", "force"});
    } else {
      call.allow_keys({"session", "child", "backend"});
    }
    step.place = read_place(call);
    read_if(call, "wait", step.request.wait, &InputField::seconds);
    read_if(call, "force", step.force, &InputField::flag);
  }
  if (const auto during = object.find("during")) {
    for (const JsonPlace& fault : during->items(scenario_limits::list_items)) {
      step.during.push_back(read_during(fault));
    }
  }
  read_if(object, "background", step.background, &InputField::flag);
  if (const auto expect = object.find("expect")) {
    step.expect = read_subset(*expect, step);
  }
  if (const auto observed = object.find("observed")) {
    step.observed = read_subset(*observed, step);
  }
}

Step read_step(const JsonPlace& object) {
  const std::size_t index = object.one_key_of(step_names(), "step");
  const std::string_view name = step_names()[index];
  Step step{static_cast<Step::Kind>(index)};
  if (step.is_call()) {
    read_call(object, name, step);
  } else if (step.kind == Step::Kind::fault) {
    allow_fault_keys(object, {"host"});
    step.fault = read_fault(object);
  } else if (step.kind == Step::Kind::wait) {
    object.allow_keys({name});
    step.pause = object.at(name).field().seconds();
  } else {
    object.allow_keys({name});
    if (!object.at(name).field().flag()) {
      object.at(name).field().refuse("true");
    }
  }
  if (const auto host = object.find("host")) {
    step.host = host->count(1, scenario_limits::hosts);
  }
  return step;
}

// A scenario may not set programs or paths, which belong to the target that plays the file.
Settings read_settings(const JsonPlace& object, const Settings& defaults) {
  object.allow_keys(setting_names(Kept::in_scenarios));
  AllSettings settings{defaults};
  for (const auto& member : object.value().items()) {
    setting_named(member.key()).apply(settings, object.at(member.key()).field());
  }
  return static_cast<const Settings&>(settings);
}

/// What the steps so far add up to.
class Totals {
public:
  void add(const Step& step, const JsonPlace& place) {
    for (const Action& action : step.actions) {
      if (action.kind == Action::Kind::set) {
        longest_value_ = std::max(longest_value_, action.value.size());
      } else if (action.kind == Action::Kind::get) {
        bytes_ += longest_value_;
      } else if (action.kind == Action::Kind::print || action.kind == Action::Kind::pad) {
        bytes_ += (action.text.size() + 1) * action.count;
      }
    }
    const std::size_t moved = std::max(step.cargo.bytes, step.cargo.text.size());
    bytes_ += step.kind == Step::Kind::get ? longest_value_ : moved;
    if (step.kind == Step::Kind::set) {
      longest_value_ = std::max(longest_value_, moved);
    }
    if (bytes_ > scenario_limits::total_bytes) {
      place.fail("by here the steps print, pad or move more than " +
                 std::to_string(scenario_limits::total_bytes / 1'000'000) + " MB in all");
    }
    waits_ += step.pause;
    if (waits_ > scenario_limits::total_wait) {
      place.fail("by here the waits add up to more than ten years");
    }
  }

private:
  std::size_t bytes_ = 0;
  std::size_t longest_value_ = 0;
  Duration waits_{};
};

void check_aims(const Scenario& scenario, const std::vector<JsonPlace>& steps) {
  const CalledPlaces called(scenario);
  const auto stray = [&](const Fault& fault) { return fault.place && !called.has(*fault.place); };
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const Step& step = scenario.steps[index];
    if (stray(step.fault)) {
      steps[index].fail(called.complaint(step.fault.place.value()));
    }
    if (const auto fault = std::ranges::find_if(step.during, stray); fault != step.during.end()) {
      const auto during = steps[index].at("during").items(scenario_limits::list_items);
      during.at(static_cast<std::size_t>(fault - step.during.begin()))
          .fail(called.complaint(fault->place.value()));
    }
  }
}

} // namespace

Scenario parse_scenario(std::string_view text) {
  const Json json = parse_user_json(text);
  const JsonPlace root(json, "");
  // Check the format before the keys, because a newer format may have other keys.
  if (const auto format = root.find("format");
      format && format->field().count(1) > scenario_format) {
    format->fail("the file has a newer format; this version of Holdfast reads up to format " +
                 std::to_string(scenario_format));
  }
  root.allow_keys({"format", "name", "seed", "separate_machines", "hosts_without_checkpoints",
                   "settings", "steps"});
  Scenario scenario;
  if (root.at("format").field().count(1) == 1) {
    scenario.settings = with_format_1_defaults(scenario.settings);
  }
  read_if(root, "name", scenario.name, &InputField::text);
  read_if(root, "separate_machines", scenario.separate_machines, &InputField::flag);
  if (const auto hosts = root.find("hosts_without_checkpoints")) {
    for (const JsonPlace& host : hosts->items(scenario_limits::hosts)) {
      scenario.hosts_without_checkpoints.insert(host.count(1, scenario_limits::hosts));
    }
  }
  if (const auto seed = root.find("seed")) {
    if (!seed->value().is_number_unsigned()) {
      seed->field().refuse("a whole number from 0 to 2^64 - 1");
    }
    scenario.seed = seed->value();
  }
  if (const auto settings = root.find("settings")) {
    scenario.settings = read_settings(*settings, scenario.settings);
  }
  Totals totals;
  const std::vector<JsonPlace> steps = root.at("steps").items(scenario_limits::steps);
  for (const JsonPlace& step : steps) {
    totals.add(scenario.steps.emplace_back(read_step(step)), step);
  }
  check_aims(scenario, steps);
  return scenario;
}

Scenario read_scenario(const std::filesystem::path& file) {
  return about_file(file,
                    [&] { return parse_scenario(read_file(file, scenario_limits::file_bytes)); });
}

} // namespace holdfast::faults
