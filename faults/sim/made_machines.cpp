#include "faults/sim/made_machines.hpp"

#include "faults/sim/model_machine.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

/// How long a machine waits for its first kernel.
constexpr Duration keeper_patience = 60s;
constexpr Duration keeper_poll = 100ms;
/// How long a machine that is ending waits for kernels and saves.
constexpr Duration longest_wind_down = 5s;

CommandExit script_refusal(std::string_view verdict, std::string_view reason) {
  return {1, true, "hf1-refused " + std::string(verdict) + ' ' + std::string(reason) + '\n'};
}

} // namespace

std::optional<CommandExit> MadeMachines::answer(const Channel& command) {
  if (!traits_of(command.target().backend).makes_machines) {
    return std::nullopt;
  }
  if (command.engine().empty()) {
    throw std::logic_error("a command names no machine");
  }
  Name& name = names_[command.engine()];
  if (command.use() == MachineUse::remove) {
    return remove(name, command);
  }
  return command.use() == MachineUse::make ? make(name, command) : reach(name);
}

std::optional<std::size_t> MadeMachines::machine_of(const Channel& command) const {
  const auto name = names_.find(command.engine());
  return name != names_.end() ? std::optional(name->second.machines.back()) : std::nullopt;
}

std::optional<std::size_t> MadeMachines::present(const Name& name) {
  return name.machines.empty() || truth(name.machines.back()).ended
             ? std::nullopt
             : std::optional(name.machines.back());
}

std::optional<CommandExit> MadeMachines::make(Name& name, const Channel& command) {
  if (const auto machine = present(name)) {
    if (!truth(*machine).ending) {
      return reach(name);
    }
    report("machine_awaited_to_end", *machine);
    return script_refusal("pending", "the last machine is still ending");
  }
  const Target& target = command.target();
  if (refusing_.holds(simulation_.now())) {
    simulation_.run_listener->on_machine_event("machine_refused", target, {}, {});
    return script_refusal("permanent", "the quota is used up");
  }
  const std::size_t machine = name.machines.emplace_back(simulation_.truth.machines.size());
  simulation_.truth.machines.push_back({.session = {{target.owner.session}, target.backend},
                                        .requested = simulation_.now(),
                                        .made_by = command.waiting_host()});
  report("machine_made", machine, {{"awaited", command.waiting_host() != HostLife{}}});
  start_soon(machine);
  return reach(name);
}

std::optional<CommandExit> MadeMachines::reach(const Name& name) {
  if (const auto machine = present(name)) {
    return truth(*machine).started ? std::nullopt
                                   : std::optional(script_refusal("pending", "Resources"));
  }
  // A scheduler remembers why it ended a job, but not why one left by itself.
  const bool expired = !name.machines.empty() && truth(name.machines.back()).cause == "time_limit";
  return script_refusal(expired ? "time_limit" : "removed", "there is no such machine");
}

CommandExit MadeMachines::remove(Name& name, const Channel& command) {
  name.removing = true;
  if (const auto machine = present(name); machine && !truth(*machine).ending) {
    truth(*machine).closed_by = command.waiting_host();
    report(
        "machine_closed", *machine,
        {{"queued", !truth(*machine).started}, {"awaited", command.waiting_host() != HostLife{}}});
    wind_down(*machine, "closed");
  }
  if (present(name)) {
    return script_refusal("passing", "the machine is still ending");
  }
  cluster_.checkpoints().remove_store(name.machines);
  name.removing = false;
  return script_refusal("removed", "the machine has gone");
}

void MadeMachines::inject(const Fault& fault, const Owner& victim) {
  using enum Fault::Kind;
  if (fault.kind == machine_queued || fault.kind == machine_refused) {
    (fault.kind == machine_queued ? queued_ : refusing_)
        .extend_to(simulation_.now() + duration_of(fault));
  }
  for (const auto& [key, name] : names_) {
    const auto machine = present(name);
    if (!machine || truth(*machine).session.owner.session != victim.session) {
      continue;
    }
    if (fault.kind == machine_removed) {
      end(*machine, "removed");
    } else if (fault.kind == time_limit && truth(*machine).started) {
      wind_down(*machine, "time_limit");
    }
  }
}

void MadeMachines::heal() {
  queued_ = refusing_ = {};
}

// Even with no queue, most machines start too late for the command that made them.
void MadeMachines::start_soon(std::size_t machine) {
  const auto start = [this, machine] {
    if (truth(machine).ended) {
      return;
    }
    truth(machine).started = simulation_.now();
    report("machine_started", machine);
    leave_unless_used(machine, keeper_patience);
  };
  if (queued_.holds(simulation_.now())) {
    cluster_.later(5 * keeper_poll, [this, machine] {
      if (!truth(machine).ended) {
        start_soon(machine);
      }
    });
  } else if (simulation_.prng.one_in(3)) {
    start();
  } else {
    cluster_.later(simulation_.prng.up_to(300ms), start);
  }
}

void MadeMachines::kernel_spawned(ModelKernel& kernel, std::size_t machine) {
  if (truth(machine).ending) {
    cluster_.later(simulation_.prng.up_to(1ms),
                   [this, &kernel, machine] { send_away(kernel, machine); });
  }
}

void MadeMachines::kernel_ended(const Truth::Namespace& space) {
  const auto& idle = simulation_.history->settings.idle_timeout;
  if (space.machine && space.cause == "idle") {
    leave_unless_used(*space.machine, simulation_.prng.up_to(2s));
  } else if (space.machine && idle) {
    leave_unless_used(*space.machine, *idle);
  }
}

void MadeMachines::leave_unless_used(std::size_t machine, Duration delay) {
  cluster_.later(delay, [this, machine, since = simulation_.now()] {
    const auto used = [&](const Truth::Namespace& space) {
      return space.machine == machine && (!space.died || *space.died > since);
    };
    if (std::ranges::none_of(simulation_.truth.namespaces, used)) {
      wind_down(machine, "idle");
    }
  });
}

void MadeMachines::wind_down(std::size_t machine, std::string_view cause) {
  if (truth(machine).ending) {
    return;
  }
  truth(machine).ending = simulation_.now();
  truth(machine).cause = cause;
  for (ModelKernel* kernel : cluster_.kernels_on(machine)) {
    send_away(*kernel, machine);
  }
  end_when_quiet(machine);
}

void MadeMachines::send_away(ModelKernel& kernel, std::size_t machine) {
  const std::string_view cause = truth(machine).cause;
  kernel.leave(cause == "closed" ? "removed" : cause);
}

void MadeMachines::end_when_quiet(std::size_t machine) {
  const auto kernels = cluster_.kernels_on(machine);
  // A kernel's last words need a moment to reach the commands that are attached to it.
  const auto busy = [this](const ModelKernel* kernel) {
    return kernel->alive() || kernel->attached() ||
           cluster_.checkpoints().is_saving(kernel->address().incarnation.text);
  };
  if (std::ranges::any_of(kernels, busy) &&
      simulation_.now() < truth(machine).ending.value() + longest_wind_down) {
    cluster_.later(keeper_poll, [this, machine] { end_when_quiet(machine); });
  } else {
    end(machine, truth(machine).cause);
  }
}

void MadeMachines::end(std::size_t machine, std::string_view cause) {
  if (truth(machine).ended) {
    return;
  }
  truth(machine).ended = simulation_.now();
  if (!truth(machine).ending) {
    truth(machine).ending = simulation_.now();
    truth(machine).cause = cause;
  }
  cluster_.destroy(machine);
  for (auto& [key, name] : names_) {
    if (name.removing && name.machines.back() == machine) {
      cluster_.checkpoints().remove_store(name.machines);
      name.removing = false;
    }
  }
  report("machine_ended", machine, {{"cause", std::string(truth(machine).cause)}});
}

void MadeMachines::report(std::string_view what, std::size_t machine, Facts facts) {
  simulation_.run_listener->on_machine_event(what, truth(machine).session, {}, std::move(facts));
}

} // namespace holdfast::faults
