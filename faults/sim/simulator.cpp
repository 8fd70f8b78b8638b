#include "faults/sim/simulator.hpp"

#include "faults/scenario/scenario_file.hpp"
#include "faults/sim/sim_host.hpp"

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

class SimArena final : public Arena {
public:
  explicit SimArena(std::uint64_t seed) : universe_(seed), disk_(universe_) {}

  void open(const History& history, Audience& audience) override {
    universe_.history = &history;
    universe_.audience = &audience;
    audience.on_event({}, {"machine",
                           "simulation_began",
                           {},
                           {},
                           {{"policy", std::string(name_of(universe_.scheduler.policy()))}}});
  }

  [[nodiscard]] Duration now() const override { return universe_.now(); }

  void after(Duration delay, std::function<void()> job) override {
    if (delay == Duration{}) {
      universe_.scheduler.urgently(std::move(job));
    } else {
      universe_.scheduler.after(delay, std::move(job));
    }
  }

  bool run_until(const std::function<bool()>& done, Duration limit) override {
    Scheduler& scheduler = universe_.scheduler;
    while (!done()) {
      if (scheduler.spinning()) {
        return false;
      }
      if (++turns_ > scenario_limits::simulator_turns || now() > scenario_limits::simulated_time) {
        throw UsageError("too long to simulate: given up after " + describe(now()) +
                         " of its time. A running cell or a broken link keeps the simulator busy "
                         "every few seconds, so shorten the longest sleep, timeout or outage");
      }
      if (!step(limit)) {
        scheduler.skip_to(limit);
        return false;
      }
    }
    return true;
  }

  void call(HostLife life, StepIndex step) override {
    const auto machines = [this](const BackendAddress& address) -> ModelMachine& {
      return machine_at(address);
    };
    hosts_.try_emplace(life, universe_, life, disk_, machines).first->second.call(step);
  }

  std::optional<std::string> strike(const Fault& fault, const Target& target, HostLife life,
                                    StepIndex step) override {
    using enum Fault::Kind;
    if (fault.kind == cancel) {
      hosts_.at(life).cancel(step);
    } else if (fault.kind == host_exit) {
      hosts_.at(life).leave();
    } else if (fault.kind == host_crash || fault.kind == power_cut) {
      hosts_.at(life).crash();
      if (fault.kind == power_cut) {
        disk_.lose_recent_writes();
      }
    } else if (fault.kind == host_disk_full) {
      disk_.fill_until(now() + duration_of(fault));
    } else {
      machine_at(target.backend).strike(fault, target.owner);
    }
    return std::nullopt;
  }

  [[nodiscard]] bool crashes_in_mid_step() const override { return true; }

  void heal() override {
    disk_.heal();
    for (auto& [address, machine] : machines_) {
      machine.heal();
    }
  }

  [[nodiscard]] std::vector<std::string> describe_waits() const override {
    std::vector<std::string> lines;
    if (universe_.scheduler.spinning()) {
      lines.emplace_back("messages go round without time passing");
    }
    for (const auto& [life, host] : hosts_) {
      for (const std::string& line : host.describe_waits()) {
        lines.push_back("host " + std::to_string(life.value) + ", " + line);
      }
    }
    return lines;
  }

  Truth finish() override {
    for (auto& [life, host] : hosts_) {
      host.leave();
    }
    // Long enough for a kernel that no host ever heard of to give up waiting for its first cell.
    const Settings& settings = universe_.history->settings;
    run_until([] { return false; },
              now() + settings.connect_timeout + settings.reconnect_grace + 200s);
    auto& leftovers = universe_.truth.leftovers;
    const auto add = [&](const std::vector<std::string>& more) {
      leftovers.insert(leftovers.end(), more.begin(), more.end());
    };
    add(describe_waits());
    add(disk_.leftovers());
    for (const auto& [address, machine] : machines_) {
      add(machine.leftovers());
    }
    hosts_.clear();
    return std::move(universe_.truth);
  }

private:
  // The model throws when the host sends it something that it never should.
  bool step(Duration limit) {
    try {
      return universe_.scheduler.step(limit);
    } catch (const std::exception& error) {
      universe_.audience->on_breakdown(error.what());
      return true;
    }
  }

  ModelMachine& machine_at(const BackendAddress& address) {
    return machines_.try_emplace(address, universe_, address).first->second;
  }

  std::uint64_t turns_ = 0;
  Universe universe_;
  ModelDisk disk_;
  std::map<BackendAddress, ModelMachine> machines_;
  std::map<HostLife, SimHost> hosts_;
};

} // namespace

History simulate(const Scenario& scenario) {
  SimArena arena(scenario.seed);
  return play(scenario, arena);
}

} // namespace holdfast::faults
