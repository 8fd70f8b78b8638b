#include "faults/sim/simulator.hpp"

#include "actors/session/operation_plan.hpp"
#include "faults/scenario/fault_traits.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "faults/sim/sim_host.hpp"

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

class SimTestTarget final : public TestTarget {
public:
  explicit SimTestTarget(std::uint64_t seed) : simulation_(seed), disk_(simulation_) {}

  void open(const History& history, RunListener& run_listener) override {
    simulation_.history = &history;
    simulation_.run_listener = &run_listener;
    run_listener.on_event({}, {"machine",
                               "simulation_began",
                               {},
                               {},
                               {{"policy", std::string(name_of(simulation_.scheduler.policy()))}}});
  }

  [[nodiscard]] Duration now() const override { return simulation_.now(); }

  void after(Duration delay, std::function<void()> job) override {
    if (delay == Duration{}) {
      simulation_.scheduler.urgently(std::move(job));
    } else {
      simulation_.scheduler.after(delay, std::move(job));
    }
  }

  bool run_until(const std::function<bool()>& done, Duration limit) override {
    Scheduler& scheduler = simulation_.scheduler;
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
    const History& history = *simulation_.history;
    for (const StepIndex part : {step, history.calls.at(step).source.value_or(step)}) {
      if (const Target& target = history.calls.at(part).target; called_.insert(target).second) {
        simulation_.targets.emplace(record_key(target), target);
      }
    }
    const std::size_t host = history.steps[step].host;
    // A `local` command runs on the host's own machine, whichever machine wrote its record.
    const auto machines = [this, host](const BackendAddress& address) -> ModelMachine& {
      return machine_at(target_for(*simulation_.history, {.backend = address}, host).backend);
    };
    const BackendAddress local = target_for(history, {.backend = BackendAddress{}}, host).backend;
    Duration& date_error = date_errors_[history.separate_machines ? host : 1];
    hosts_.try_emplace(life, simulation_, life, disk_, machines, local, date_error, host)
        .first->second.call(step);
  }

  std::optional<std::string> inject(const Fault& fault, const Target& target, HostLife life,
                                    StepIndex step) override {
    using enum Fault::Kind;
    if (fault.kind == cancel || fault.kind == late_cancel) {
      hosts_.at(life).cancel(step);
    } else if (fault.kind == host_exit) {
      hosts_.at(life).leave();
    } else if (fault.kind == host_crash || fault.kind == power_cut) {
      if (fault.kind == power_cut) {
        cut_power();
      } else {
        hosts_.at(life).crash();
      }
    } else if (affects_one_host(fault)) {
      hosts_.at(life).inject(fault, target);
    } else if (fault.kind == state_dir_slow) {
      disk_.slow_down(fault.by, now() + duration_of(fault));
    } else if (fault.kind == state_dir_deleted) {
      disk_.remove_all();
    } else if (fault.kind == host_disk_full) {
      disk_.fill_until(now() + duration_of(fault));
    } else {
      machine_at(target.backend).inject(fault, target.owner);
    }
    return std::nullopt;
  }

  [[nodiscard]] bool crashes_in_mid_step() const override { return true; }

  void heal() override {
    disk_.heal();
    for (auto& [life, host] : hosts_) {
      host.heal();
    }
    for (auto& [address, machine] : machines_) {
      machine.heal();
    }
  }

  [[nodiscard]] std::vector<std::string> describe_waits() const override {
    std::vector<std::string> lines;
    if (simulation_.scheduler.spinning()) {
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
    // Wait long enough for a kernel that no host ever heard from to give up waiting for its first
    // cell.
    const Settings& settings = simulation_.history->settings;
    run_until([] { return false; },
              now() + settings.connect_timeout + settings.reconnect_grace + 200s);
    // A machine that a late request made may have to wait out the idle limit, which starts only
    // when an operation that its host abandoned has run out of time.
    if (!simulation_.truth.machines.empty() && settings.idle_timeout) {
      run_until([] { return false; },
                now() + far_side_patience(settings) + 2 * *settings.idle_timeout);
    }
    auto& leftovers = simulation_.truth.leftovers;
    const auto add = [&](const std::vector<std::string>& more) {
      leftovers.insert(leftovers.end(), more.begin(), more.end());
    };
    add(describe_waits());
    add(disk_.leftovers());
    for (const auto& [address, machine] : machines_) {
      add(machine.leftovers());
    }
    hosts_.clear();
    return std::move(simulation_.truth);
  }

private:
  // The model throws when the host sends it something that it never should.
  bool step(Duration limit) {
    try {
      return simulation_.scheduler.step(limit);
    } catch (const std::exception& error) {
      simulation_.run_listener->on_breakdown(error.what());
      return true;
    }
  }

  // Crashes every host, including those that are shutting down and that the player has forgotten.
  void cut_power() {
    for (auto& [life, host] : hosts_) {
      if (host.running()) {
        host.crash();
      }
    }
    disk_.lose_unsynced_writes();
  }

  ModelMachine& machine_at(const BackendAddress& address) {
    return machines_.try_emplace(address, simulation_, address).first->second;
  }

  std::uint64_t turns_ = 0;
  SimulationState simulation_;
  ModelDisk disk_;
  std::set<Target> called_;
  /// How far each machine's date is off, by the number of the host that runs on it.
  std::map<std::size_t, Duration> date_errors_;
  std::map<BackendAddress, ModelMachine> machines_;
  std::map<HostLife, SimHost> hosts_;
};

} // namespace

History simulate(const Scenario& scenario) {
  SimTestTarget test_target(scenario.seed);
  return play(scenario, test_target);
}

} // namespace holdfast::faults
