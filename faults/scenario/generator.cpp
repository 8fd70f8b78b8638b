#include "faults/scenario/generator.hpp"

#include "faults/scenario/called_places.hpp"
#include "faults/scenario/dice.hpp"
#include "faults/scenario/fault_traits.hpp"

#include <algorithm>
#include <utility>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

/// Round numbers, so that a shrunk scenario reads well; they also make timers coincide.
Duration draw_time(Dice& dice, Duration longest) {
  return std::min(longest, dice.pick<Duration>(
                               {1ms, 10ms, 50ms, 200ms, 500ms, 1s, 1s, 2s, 3s, 5s, 9s, 15s, 40s}));
}

BackendAddress draw_backend(Dice& dice, const std::string& name) {
  return dice.pick<BackendAddress>({{BackendKind::ssh, "ssh://" + name},
                                    {BackendKind::ssh, "ssh://" + name},
                                    {BackendKind::docker, "docker://" + name},
                                    {BackendKind::client, "client:" + name},
                                    {BackendKind::cmd, "cmd:enter " + name}});
}

Settings draw_settings(Dice& dice) {
  Settings settings{.backend = draw_backend(dice, "box")};
  settings.wire = dice.pick({Wire::stream, Wire::stream, Wire::files});
  settings.timeout = dice.pick<Duration>({1s, 2s, 4s, 10s});
  settings.on_timeout = dice.pick({OnTimeout::kill, OnTimeout::interrupt});
  settings.idle_timeout = dice.pick<std::optional<Duration>>({1s, 3s, 9s, 1800s, std::nullopt});
  settings.connect_timeout = dice.pick<Duration>({2s, 5s, 20s});
  settings.reconnect_grace = dice.pick<Duration>({0s, 1s, 3s, 8s, 30s});
  settings.on_unreachable = dice.pick({OnUnreachable::abandon, OnUnreachable::keep});
  settings.max_kernels = dice.pick<std::size_t>({1, 2, 64, 64});
  settings.max_tool_calls = dice.pick<std::size_t>({2, 50});
  return settings;
}

std::vector<Place> draw_places(Dice& dice, bool one_machine) {
  // The lookalikes would share a kernel with another owner if names were keys.
  const std::initializer_list<Owner> others{{"a", "x"}, {"a", "y"},      {"b"},
                                            {"b", "x"}, {"a::child::x"}, {"../a"}};
  std::vector<Place> places{{{"a"}}};
  for (std::size_t more = dice.below(4); more > 0; --more) {
    places.push_back({dice.pick(others)});
  }
  if (!one_machine && dice.one_in(6)) {
    places.push_back({{"a"}, draw_backend(dice, "other")});
  }
  return places;
}

Action draw_action(Dice& dice, const Climate& climate) {
  using enum Action::Kind;
  const std::size_t roll = dice.below(100);
  if (roll < 15) {
    return {set, "x", std::to_string(dice.below(1000))};
  }
  if (roll < 22) {
    return {get, "x"};
  }
  if (roll < 50) {
    return {.kind = print,
            .text = "line " + std::to_string(dice.below(100000)),
            .count = dice.one_in(1000) ? 30000U : 1U};
  }
  if (roll < 73) {
    return {.kind = sleep,
            .duration = draw_time(dice, dice.one_in(6) ? climate.longest : Duration{500ms}),
            .stubborn = dice.one_in(2)};
  }
  if (roll < 95) {
    return {.kind = tool,
            .text = std::string(dice.one_in(5) ? dice.pick(tool_names()) : "echo"),
            .count = dice.one_in(4) ? 3U : 1U};
  }
  if (roll < 97) {
    return {.kind = pad, .count = dice.one_in(8) ? 40000U : 7000U};
  }
  return roll < 99 ? Action{raise, "on purpose"} : Action{.kind = exit, .count = 7};
}

Fault draw_fault(Dice& dice, const Climate& climate) {
  Fault fault{dice.pick(climate.faults)};
  if (can_last(fault.kind) && (duration_of(fault) == until_healed || !dice.one_in(3))) {
    fault.lasts = draw_time(dice, climate.longest);
  }
  fault.wipe = fault.kind == Fault::Kind::container_restart && dice.one_in(2);
  return fault;
}

void draw_during(Dice& dice, const Climate& climate, Step& step) {
  if (climate.faults.empty() || !dice.one_in(climate.fault_odds)) {
    return;
  }
  do {
    Fault& fault = step.during.emplace_back(draw_fault(dice, climate));
    if (!dice.one_in(5)) {
      fault.at = dice.pick(moment_names());
    }
    if (fault.at.empty() || dice.one_in(4)) {
      fault.after = draw_time(dice, std::min<Duration>(climate.longest, 3s));
    }
  } while (dice.one_in(2) && step.during.size() < 4);
}

void draw_cell(Dice& dice, const Climate& climate, Step& step) {
  for (std::size_t count = 1 + dice.below(3); count > 0; --count) {
    step.actions.push_back(draw_action(dice, climate));
  }
  CellRequest& request = step.request;
  request.tools = tools_called_by(step.actions);
  if (!request.tools.empty() && dice.one_in(12)) {
    request.tools.pop_back();
  }
  request.reset = dice.one_in(15);
  if (dice.one_in(12)) {
    request.timeout = dice.pick<Duration>({200ms, 1s, 3s});
  }
  if (dice.one_in(12)) {
    request.on_unreachable = dice.pick({OnUnreachable::abandon, OnUnreachable::keep});
  }
  if (climate.overlaps && dice.one_in(8)) {
    request.wait = draw_time(dice, 2s);
  }
  step.stream = dice.one_in(3);
}

} // namespace

std::vector<Fault::Kind> promised_faults() {
  std::vector<Fault::Kind> kinds;
  for (std::size_t index = 0; index < fault_names().size(); ++index) {
    kinds.push_back(static_cast<Fault::Kind>(index));
  }
  std::erase(kinds, Fault::Kind::power_cut);
  return kinds;
}

Climate draw_climate(std::uint64_t seed, const std::optional<Restrictions>& restrictions) {
  Dice dice(seed ^ 0x636c696d617465);
  Climate climate{.settings = draw_settings(dice),
                  .places = draw_places(dice, restrictions.has_value()),
                  .faults = restrictions ? restrictions->faults : promised_faults(),
                  .fault_odds = dice.pick<std::size_t>({1, 2, 2, 4}),
                  .hosts = dice.one_in(4) ? 2U : 1U,
                  .overlaps = dice.one_in(2),
                  .longest = dice.pick<Duration>({1s, 5s, 15s, 40s})};
  const auto keep_odds = dice.pick<std::size_t>({1, 2, 4, 8});
  std::erase_if(climate.faults, [&](Fault::Kind /*kind*/) { return !dice.one_in(keep_odds); });
  if (restrictions) {
    climate.longest = std::min<Duration>(climate.longest, 2s);
    climate.settings.backend = restrictions->backend;
    climate.settings.timeout = std::min<Duration>(climate.settings.timeout, 2s);
    climate.settings.connect_timeout = 5s;
    climate.settings.reconnect_grace = std::min<Duration>(climate.settings.reconnect_grace, 3s);
  }
  return climate;
}

Step draw_step(const Climate& climate, std::uint64_t seed) {
  using enum Step::Kind;
  Dice dice(seed);
  const std::size_t roll = dice.below(100);
  if (roll < 9) {
    return {.kind = wait, .pause = draw_time(dice, climate.longest)};
  }
  Step step{.host = 1 + dice.below(climate.hosts), .place = dice.pick(climate.places)};
  if (roll < 19 && !climate.faults.empty()) {
    step.kind = fault;
    step.fault = draw_fault(dice, climate);
    step.fault.place = std::exchange(step.place, {});
    return step;
  }
  step.kind = roll < 88 ? cell : roll < 93 ? result : roll < 96 ? interrupt : close;
  if (step.kind == cell) {
    draw_cell(dice, climate, step);
  } else if (step.kind == result && dice.one_in(3)) {
    step.request.wait = draw_time(dice, 2s);
  }
  draw_during(dice, climate, step);
  step.background = climate.overlaps && dice.one_in(2);
  return step;
}

Scenario draw_scenario(std::uint64_t seed, const std::optional<Restrictions>& restrictions) {
  const Climate climate = draw_climate(seed, restrictions);
  Scenario scenario{"seed " + std::to_string(seed), seed, climate.settings};
  scenario.steps.reserve(32);
  Dice dice(seed ^ 0x7374657073);
  for (std::size_t cells = restrictions ? 4 : 10; cells > 0;) {
    const Step& step = scenario.steps.emplace_back(draw_step(climate, dice.bits()));
    cells -= step.kind == Step::Kind::cell ? 1 : 0;
  }
  drop_stray_aims(scenario);
  return scenario;
}

} // namespace holdfast::faults
