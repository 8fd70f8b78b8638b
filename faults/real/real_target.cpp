#include "faults/real/real_target.hpp"

#include "faults/real/impossible_faults.hpp"
#include "faults/real/real_test_target.hpp"

#include <algorithm>
#include <set>

namespace holdfast::faults {
namespace {

/// Each machine needs an sshd or a container, so their number is limited.
constexpr std::size_t most_machines = 8;

template <class AnyScenario, class Visitor>
void for_each_place(AnyScenario& scenario, Visitor visit) {
  for (auto& step : scenario.steps) {
    visit(step.place);
    if (step.fault.place) {
      visit(*step.fault.place);
    }
    for (auto& fault : step.during) {
      if (fault.place) {
        visit(*fault.place);
      }
    }
  }
}

/// The longest time that a host took from a cell's turn to starting its kernel or the cell.
Duration slowest_start(const History& history) {
  Duration slowest{};
  std::map<std::string_view, Duration> turns;
  for (const auto& [when, host, event] : history.events) {
    if (event.what == "turn_began") {
      turns[event.owner] = when.time;
    } else if (event.what == "link_broken") {
      turns.erase(event.owner);
    } else if (const auto turn = turns.find(event.owner);
               (event.what == "cell_started" || event.what == "kernel_spawned") &&
               turn != turns.end()) {
      slowest = std::max(slowest, when.time - turn->second);
    }
  }
  return slowest;
}

} // namespace

std::filesystem::path find_holdfast() {
  std::error_code unknown;
  auto beside = std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path() / "holdfast";
  if (!unknown && ::access(beside.c_str(), X_OK) == 0) {
    return beside;
  }
  if (auto found = rigs::find_program("holdfast")) {
    return *found;
  }
  throw rigs::Unavailable("the program holdfast is neither beside holdfast-sim nor on PATH");
}

RealTarget::RealTarget(BackendKind kind, std::filesystem::path holdfast)
    : kind_(kind), holdfast_(std::move(holdfast)) {
  if (!std::filesystem::path(rigs::system_python()).is_absolute()) {
    throw rigs::Unavailable("python3 is missing");
  }
  if (kind == BackendKind::docker) {
    engine_ = std::make_unique<rigs::DockerRig>();
    engine_socket_ = engine_->socket();
  }
  TestEnvironment({.kind = kind, .engine = engine_.get(), .engine_socket = engine_socket_})
      .check_usable();
}

RealTarget::~RealTarget() = default;

Scenario RealTarget::adapt(Scenario scenario) const {
  Settings& settings = scenario.settings;
  if (traits_of(settings.backend).run_by_caller) {
    settings.wire = Wire::files;
  }
  // A scenario with `separate_machines` tests the `local` backend, so it stays local on every
  // target.
  const BackendKind kind = scenario.separate_machines ? BackendKind::local : kind_;
  std::map<BackendAddress, std::size_t> numbers{
      {scenario.separate_machines ? BackendAddress{} : settings.backend, 0}};
  const auto stand_in = [&](const BackendAddress& named) {
    return machine_address(kind, numbers.try_emplace(named, numbers.size()).first->second);
  };
  settings.backend = stand_in(settings.backend);
  for_each_place(scenario, [&](Place& place) {
    if (place.backend) {
      place.backend = stand_in(*place.backend);
    }
  });
  return scenario;
}

RealRun RealTarget::play(const Scenario& scenario) const {
  throw_if_interrupted();
  RealRun run{adapt(scenario)};
  std::set<BackendAddress> machines{run.scenario.settings.backend};
  const bool separate = scenario.separate_machines;
  if (separate) {
    machines.emplace();
  }
  std::set<Owner> owners;
  for_each_place(run.scenario, [&](const Place& place) {
    machines.insert(target_of(place, run.scenario.settings).backend);
    owners.insert(place.owner);
  });
  if (machines.size() > most_machines) {
    throw rigs::Unavailable("a real target has at most " + std::to_string(most_machines) +
                            " machines, and this scenario names " +
                            std::to_string(machines.size()));
  }
  RealTestTarget test_target({separate ? BackendKind::local : kind_, machines.size(),
                              std::min(owners.size(), scenario.settings.max_kernels), engine_.get(),
                              engine_socket_},
                             holdfast_);
  run.history = faults::play(run.scenario, test_target);
  test_target.correct_end_times(run.history);
  run.lag = std::max(test_target.slowest_fault(), slowest_start(run.history));
  return run;
}

Scenario RealTarget::draw(std::uint64_t seed) const {
  return without_impossible_faults(draw_scenario(seed, restrictions()));
}

Restrictions RealTarget::restrictions() const {
  Restrictions allowed{promised_faults(), machine_address(kind_, 0)};
  std::erase_if(allowed.faults,
                [&](Fault::Kind kind) { return why_impossible({kind}, kind_, 1).has_value(); });
  return allowed;
}

Scenario RealTarget::without_impossible_faults(Scenario scenario) const {
  for (Step& step : scenario.steps) {
    step.fault.asleep = false;
    for (Fault& fault : step.during) {
      fault.asleep = false;
    }
    std::erase_if(step.during,
                  [&](const Fault& fault) { return why_impossible(fault, kind_, 1).has_value(); });
  }
  return scenario;
}

} // namespace holdfast::faults
