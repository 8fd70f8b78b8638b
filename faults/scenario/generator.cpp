#include "faults/scenario/generator.hpp"

#include "faults/scenario/called_places.hpp"
#include "faults/scenario/checkpoint_draws.hpp"
#include "faults/scenario/fault_traits.hpp"
#include "faults/scenario/prng.hpp"

#include <algorithm>
#include <utility>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

/// Round numbers, so that a shrunk scenario reads well; they also make timers coincide.
Duration draw_time(Prng& prng, Duration longest) {
  return std::min(longest, prng.pick<Duration>(
                               {1ms, 10ms, 50ms, 200ms, 500ms, 1s, 1s, 2s, 3s, 5s, 9s, 15s, 40s}));
}

BackendAddress draw_backend(Prng& prng, const std::string& name) {
  return prng.pick<BackendAddress>({{BackendKind::ssh, "ssh://" + name},
                                    {BackendKind::ssh, "ssh://" + name},
                                    {BackendKind::docker, "docker://" + name},
                                    {BackendKind::client, "client:" + name},
                                    {BackendKind::cmd, "cmd:enter " + name}});
}

Settings draw_settings(Prng& prng) {
  Settings settings{.backend = draw_backend(prng, "box")};
  settings.wire = prng.pick({Wire::stream, Wire::stream, Wire::files});
  settings.timeout = prng.pick<Duration>({1s, 2s, 4s, 10s});
  settings.on_timeout = prng.pick({OnTimeout::kill, OnTimeout::interrupt});
  settings.interrupt_grace =
      prng.pick<std::optional<Duration>>({std::nullopt, std::nullopt, 200ms, 2s});
  settings.idle_timeout = prng.pick<std::optional<Duration>>({1s, 3s, 9s, 1800s, std::nullopt});
  settings.connect_timeout = prng.pick<Duration>({2s, 5s, 20s});
  settings.reconnect_grace = prng.pick<Duration>({0s, 1s, 3s, 8s, 30s});
  settings.on_unreachable = prng.pick({OnUnreachable::abandon, OnUnreachable::keep});
  settings.max_kernels = prng.pick<std::size_t>({1, 2, 64, 64});
  settings.max_tool_calls = prng.pick<std::size_t>({2, 50});
  return settings;
}

std::vector<Place> draw_places(Prng& prng, bool one_machine) {
  // Some names look like others on purpose: they would share a kernel if names were used as keys.
  const std::initializer_list<Owner> others{{"a", "x"}, {"a", "y"},      {"b"},
                                            {"b", "x"}, {"a::child::x"}, {"../a"}};
  std::vector<Place> places{{{"a"}}};
  for (std::size_t more = prng.below(4); more > 0; --more) {
    places.push_back({prng.pick(others)});
  }
  if (!one_machine && prng.one_in(6)) {
    places.push_back({{"a"}, draw_backend(prng, "other")});
  }
  return places;
}

std::string draw_line(Prng& prng, const std::string& word) {
  const std::string line = word + ' ' + std::to_string(100000 + prng.below(900000));
  return prng.one_in(5) ? line + ' ' + std::string(prng.one_in(4) ? shaped_secret : far_secret)
                        : line;
}

Action draw_bulk(Prng& prng) {
  if (prng.one_in(3)) {
    return {.kind = Action::Kind::pad, .count = prng.pick<std::size_t>({7000, 40000, 120000})};
  }
  return {.kind = Action::Kind::print,
          .text = draw_line(prng, "line"),
          .count = prng.pick<std::size_t>({500, 2000, 2000, 10000})};
}

Action draw_action(Prng& prng, const ScenarioProfile& profile) {
  using enum Action::Kind;
  if (profile.bulky && prng.one_in(5)) {
    return draw_bulk(prng);
  }
  const std::size_t roll = prng.below(100);
  if (roll < 3) {
    return {.kind = at_exit, .duration = draw_time(prng, std::min<Duration>(profile.longest, 5s))};
  }
  if (roll < 10) {
    return {.kind = job,
            .text = draw_line(prng, "score"),
            .duration = draw_time(prng, prng.one_in(3) ? profile.longest : Duration{50ms})};
  }
  if (roll < 20) {
    return {set, "x", std::to_string(prng.below(1000))};
  }
  if (roll < 26) {
    return {get, "x"};
  }
  if (roll < 50) {
    return {
        .kind = print, .text = draw_line(prng, "line"), .count = prng.one_in(1000) ? 30000U : 1U};
  }
  if (roll < 73) {
    return {.kind = sleep,
            .duration = draw_time(prng, prng.one_in(6) ? profile.longest : Duration{500ms}),
            .stubborn = prng.one_in(2)};
  }
  if (roll < 95) {
    return {.kind = tool,
            .text = std::string(prng.one_in(5) ? prng.pick(tool_names()) : "echo"),
            .count = prng.one_in(4) ? 3U : 1U};
  }
  if (roll < 97) {
    return {.kind = pad, .count = prng.one_in(8) ? 40000U : 7000U};
  }
  return roll < 99 ? Action{raise, "on purpose"} : Action{.kind = exit, .count = 7};
}

void draw_options(Prng& prng, const ScenarioProfile& profile, Fault& fault) {
  using enum Fault::Kind;
  fault.wipe = fault.kind == container_restart && prng.one_in(2);
  fault.force = fault.kind == interrupt && prng.one_in(3);
  if (fault.kind == slow_link) {
    fault.rate = prng.pick<std::size_t>({2000, 8000, 20000, 50000, 200000});
  } else if (fault.kind == output_cap) {
    fault.bytes = prng.pick<std::size_t>({8000, 16000, 50000});
  } else if (fault.kind == host_suspend) {
    fault.asleep = prng.one_in(2);
    fault.lasts = profile.longest >= 40s && prng.one_in(4) ? Duration{8h} : fault.lasts;
  } else if (fault.kind == clock_jump) {
    fault.by = prng.pick<Duration>({3s, 1min, 1h, 30 * 24h}) * prng.pick({1, -1});
    fault.far = prng.one_in(4);
  } else if (fault.kind == state_dir_slow) {
    fault.by = draw_time(prng, profile.longest);
  } else if (fault.kind == actor_throws) {
    fault.actor = prng.pick({Fault::Actor::session, Fault::Actor::kernel, Fault::Actor::poller});
  }
}

Fault draw_fault(Prng& prng, const ScenarioProfile& profile) {
  Fault fault{prng.pick(profile.faults)};
  if (can_last(fault.kind) && (duration_of(fault) == until_healed || !prng.one_in(3))) {
    fault.lasts = draw_time(prng, profile.longest);
  }
  draw_options(prng, profile, fault);
  return fault;
}

void draw_during(Prng& prng, const ScenarioProfile& profile, Step& step) {
  if (profile.faults.empty() || !prng.one_in(profile.fault_odds)) {
    return;
  }
  do {
    Fault& fault = step.during.emplace_back(draw_fault(prng, profile));
    if (profile.keeps_variables() && prng.one_in(4)) {
      fault.at = prng.pick(restore_moments());
    } else if (!prng.one_in(5)) {
      fault.at = prng.pick(step.is_operation() ? operation_moments() : cell_moments());
    }
    if (fault.at.empty() || prng.one_in(4)) {
      fault.after = draw_time(prng, std::min<Duration>(profile.longest, 3s));
    }
  } while (prng.one_in(2) && step.during.size() < 4);
}

void draw_cell(Prng& prng, const ScenarioProfile& profile, Step& step) {
  if (profile.keeps_variables() && !prng.one_in(4)) {
    step.actions.push_back(draw_assignment(prng, profile));
  }
  for (std::size_t count = 1 + prng.below(3); count > 0; --count) {
    step.actions.push_back(draw_action(prng, profile));
  }
  CellRequest& request = step.request;
  request.tools = tools_called_by(step.actions);
  if (!request.tools.empty() && prng.one_in(12)) {
    request.tools.pop_back();
  }
  request.reset = prng.one_in(15);
  if (prng.one_in(12)) {
    request.timeout = prng.pick<Duration>({200ms, 1s, 3s});
  }
  if (prng.one_in(12)) {
    request.on_unreachable = prng.pick({OnUnreachable::abandon, OnUnreachable::keep});
  }
  if (prng.one_in(12)) {
    request.cwd = prng.pick<std::string_view>({"/one", "/one", "/two", missing_directory});
  }
  if (profile.overlaps && prng.one_in(8)) {
    request.wait = draw_time(prng, 2s);
  }
  step.stream = prng.one_in(3);
  step.whole = profile.operates && prng.one_in(8);
}

// The cell sleeps between its prints, since only a running cell's output is pulled.
void draw_flood(Prng& prng, Step& step) {
  for (auto prints = prng.pick<std::size_t>({3, 3, 4, 7}); prints > 0; --prints) {
    step.actions.push_back({.kind = Action::Kind::print,
                            .text = std::string(90, '.') + std::to_string(prng.below(1000000)),
                            .count = 19000});
    if (prng.one_in(2)) {
      step.actions.push_back({.kind = Action::Kind::sleep, .duration = draw_time(prng, 1s)});
    }
  }
  step.request.timeout = 20s;
  step.whole = true;
}

void draw_operation(Prng& prng, const ScenarioProfile& profile, Step& step) {
  using enum Step::Kind;
  step.kind = prng.pick({upload, download, set, get});
  Cargo& cargo = step.cargo;
  if (step.names_variable()) {
    cargo.name = "v";
    cargo.text = step.kind == set ? std::to_string(prng.below(1000000)) : "";
  }
  if (step.kind != get) {
    cargo.bytes = prng.one_in(profile.bulky ? 2 : 8)
                      ? prng.pick<std::size_t>({13000, 13000, 50000, 50000, 300000})
                      : prng.pick<std::size_t>({0, 1, 100, 4000});
  }
  if (prng.one_in(8)) {
    cargo.disk = static_cast<Cargo::Disk>(prng.below(disk_names().size()));
  }
}

// Large cells and outputs are costly to simulate, so few profiles have them. Those profiles get
// more of the faults to which size matters.
void make_bulky(Prng& prng, ScenarioProfile& profile) {
  const bool capped = profile.settings.backend.kind == BackendKind::client && prng.one_in(2);
  profile.bulky = true;
  profile.faults.insert(profile.faults.end(), 1 + profile.faults.size() / 2,
                        capped ? Fault::Kind::output_cap : Fault::Kind::slow_link);
  profile.longest = std::max<Duration>(profile.longest, 15s);
}

// A flood costs as much as a hundred other runs, and far more on a link that is slow or capped.
void allow_operations(Prng& prng, ScenarioProfile& profile) {
  profile.operates = prng.one_in(profile.bulky ? 4 : 8);
  profile.floods = profile.operates && !profile.bulky && prng.one_in(500);
  if (profile.floods) {
    std::erase(profile.faults, Fault::Kind::slow_link);
    std::erase(profile.faults, Fault::Kind::output_cap);
  }
}

void make_machines(Prng& prng, ScenarioProfile& profile) {
  using enum Fault::Kind;
  profile.settings.backend = prng.pick<BackendAddress>(
      {{BackendKind::slurm, "slurm://gpu"}, {BackendKind::docker_run, "docker-run://python"}});
  // Only a `client` backend has a cap.
  std::erase(profile.faults, output_cap);
  const std::size_t weight = 1 + profile.faults.size() / 8;
  for (const Fault::Kind kind : {machine_queued, machine_refused, machine_removed, time_limit}) {
    if (!prng.one_in(3)) {
      profile.faults.insert(profile.faults.end(), weight, kind);
    }
  }
}

void share_a_home(ScenarioProfile& profile) {
  profile.separate_machines = true;
  profile.hosts = 2;
  profile.places.push_back({{"a"}, BackendAddress{}});
}

} // namespace

std::vector<Fault::Kind> promised_faults() {
  std::vector<Fault::Kind> kinds;
  for (std::size_t index = 0; index < fault_names().size(); ++index) {
    if (const auto kind = static_cast<Fault::Kind>(index); !needs_made_machine(kind)) {
      kinds.push_back(kind);
    }
  }
  return kinds;
}

ScenarioProfile draw_profile(std::uint64_t seed, const std::optional<Restrictions>& restrictions) {
  Prng prng(seed ^ 0x636c696d617465);
  ScenarioProfile profile{.settings = draw_settings(prng),
                          .places = draw_places(prng, restrictions.has_value()),
                          .faults = restrictions ? restrictions->faults : promised_faults(),
                          .fault_odds = prng.pick<std::size_t>({1, 2, 2, 4}),
                          .hosts = prng.one_in(4) ? 2U : 1U,
                          .overlaps = prng.one_in(2),
                          .longest = prng.pick<Duration>({1s, 5s, 15s, 40s})};
  const auto keep_odds = prng.pick<std::size_t>({1, 2, 4, 8});
  std::erase_if(profile.faults, [&](Fault::Kind /*kind*/) { return !prng.one_in(keep_odds); });
  if (restrictions) {
    profile.longest = std::min<Duration>(profile.longest, 2s);
    profile.settings.backend = restrictions->backend;
    profile.settings.timeout = std::min<Duration>(profile.settings.timeout, 2s);
    profile.settings.connect_timeout = 5s;
    profile.settings.reconnect_grace = std::min<Duration>(profile.settings.reconnect_grace, 3s);
  } else if (prng.one_in(32)) {
    make_bulky(prng, profile);
  } else if (prng.one_in(24)) {
    share_a_home(profile);
  }
  if (!restrictions) {
    allow_operations(prng, profile);
  }
  allow_checkpoints(prng, profile, restrictions);
  if (!restrictions && prng.one_in(6)) {
    make_machines(prng, profile);
  }
  return profile;
}

Step draw_step(const ScenarioProfile& profile, std::uint64_t seed) {
  using enum Step::Kind;
  Prng prng(seed);
  const std::size_t roll = prng.below(100);
  if (roll < 9) {
    return {.kind = wait, .pause = draw_time(prng, profile.longest)};
  }
  Step step{.host = 1 + prng.below(profile.hosts), .place = prng.pick(profile.places)};
  if (roll < 19 && !profile.faults.empty()) {
    step.kind = fault;
    step.fault = draw_fault(prng, profile);
    step.fault.place = std::exchange(step.place, {});
    return step;
  }
  step.kind = roll < 88 ? cell : roll < 93 ? result : roll < 96 ? interrupt : close;
  if (step.kind == cell && profile.copies && prng.one_in(4)) {
    draw_copy(prng, profile, step);
  } else if (step.kind == cell && profile.operates && prng.one_in(3)) {
    draw_operation(prng, profile, step);
  } else if (step.kind == cell && profile.floods && prng.one_in(6)) {
    draw_flood(prng, step);
  } else if (step.kind == cell) {
    draw_cell(prng, profile, step);
  } else if (step.kind == result && prng.one_in(3)) {
    step.request.wait = draw_time(prng, 2s);
  }
  step.force = step.kind == interrupt && prng.one_in(3);
  draw_during(prng, profile, step);
  step.background = profile.overlaps && prng.one_in(2);
  return step;
}

Scenario draw_scenario(std::uint64_t seed, const std::optional<Restrictions>& restrictions) {
  const ScenarioProfile profile = draw_profile(seed, restrictions);
  Scenario scenario{"seed " + std::to_string(seed), seed, profile.settings};
  scenario.separate_machines = profile.separate_machines;
  scenario.hosts_without_checkpoints = profile.hosts_without_checkpoints;
  scenario.steps.reserve(32);
  Prng prng(seed ^ 0x7374657073);
  for (std::size_t cells = restrictions ? 4 : 10; cells > 0;) {
    const Step& step = scenario.steps.emplace_back(draw_step(profile, prng.bits()));
    cells -= step.kind == Step::Kind::cell ? 1 : 0;
  }
  drop_stray_aims(scenario);
  return scenario;
}

} // namespace holdfast::faults
