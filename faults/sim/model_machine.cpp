#include "faults/sim/model_machine.hpp"

#include "faults/scenario/fault_traits.hpp"

namespace holdfast::faults {

ModelMachine::ModelMachine(SimulationState& simulation, const BackendAddress& address)
    : simulation_(simulation), name_("boot" + address.context),
      link_(
          simulation, address, [this](const Channel& channel) { return made_.answer(channel); },
          [this](Channel& channel) -> FarEnd& {
            return connections_.emplace_back(*this, channel, made_.machine_of(channel));
          }) {}

void ModelMachine::inject(const Fault& fault, const Owner& victim) {
  using enum Fault::Kind;
  const Duration lasts = duration_of(fault);
  link_.inject(fault);
  if (fault.kind == container_restart || fault.kind == container_remove) {
    restart(fault.wipe || fault.kind == container_remove);
  } else if (fault.kind == container_pause) {
    simulation_.scheduler.after(lasts, [this] { resume(); });
  } else if (fault.kind == no_fork) {
    forkless_.extend_to(simulation_.now() + lasts);
  } else if (fault.kind == read_only_disk || fault.kind == disk_full) {
    unwritable_.extend_to(simulation_.now() + lasts);
  } else if (fault.kind == kernel_dies_with_command) {
    reaping_.extend_to(simulation_.now() + lasts);
  } else if (breaks_protocol(fault.kind)) {
    misbehaviours_[{fault.kind, victim}].extend_to(simulation_.now() + lasts);
  } else if (fault.kind == clock_jump) {
    date_error_ += fault.by;
  } else if (needs_made_machine(fault.kind)) {
    made_.inject(fault, victim);
  }
  for (ModelKernel& kernel : kernels_) {
    if (!kernel.alive() || kernel.space().target.owner != victim) {
      continue;
    }
    if (fault.kind == oom || fault.kind == kill) {
      // Kernels share one count of OOM kills, so a kill just after a neighbour's looks like one.
      const bool mistaken = last_oom_ && kernel.space().born < *last_oom_ &&
                            simulation_.now() < *last_oom_ + oom_confusion &&
                            simulation_.prng.one_in(2);
      kernel.die(fault.kind == oom || mistaken ? "oom" : "signal");
      last_oom_ = fault.kind == oom ? simulation_.now() : last_oom_;
    } else if (fault.kind == kill_supervisor || fault.kind == zombie) {
      // A zombie looks the same to the host, which asks the kernel and never checks a pid.
      kernel.vanish("signal");
    } else if (fault.kind == idle_exit) {
      kernel.expire_if_idle();
    }
  }
}

bool ModelMachine::misbehaves(Fault::Kind kind, const Owner& owner) {
  if (misbehaviours_.empty()) {
    return false;
  }
  const auto window = misbehaviours_.find({kind, owner});
  return window != misbehaviours_.end() && window->second.use_up(simulation_.now());
}

// Removes the directories of kernels that have been dead for a week, as the runner does. The far
// side uses the date for nothing else.
void ModelMachine::prune() {
  std::erase_if(directories_, [this](const auto& entry) {
    return !entry.second->alive() && date() > entry.second->death_date() + std::chrono::days{7};
  });
}

void ModelMachine::restart(bool wipe) {
  ++restarts_;
  for (ModelKernel& kernel : kernels_) {
    kernel.vanish("restart");
  }
  checkpoints_.reboot(wipe);
  if (wipe) {
    directories_.clear();
  }
}

void ModelMachine::heal() {
  unwritable_ = forkless_ = reaping_ = {};
  misbehaviours_.clear();
  link_.heal();
  made_.heal();
  simulation_.scheduler.urgently([this] { resume(); });
}

void ModelMachine::later(Duration delay, std::function<void()> job) {
  simulation_.scheduler.after(delay, [this, job = std::move(job)]() mutable {
    if (link_.paused()) {
      frozen_jobs_.push_back(std::move(job));
    } else {
      job();
    }
  });
}

void ModelMachine::resume() {
  if (!link_.paused()) {
    for (const auto& job : std::exchange(frozen_jobs_, {})) {
      job();
    }
  }
}

ModelKernel* ModelMachine::kernel_in(const std::string& directory) const {
  const auto found = directories_.find(directory);
  return found == directories_.end() ? nullptr : found->second;
}

ModelKernel& ModelMachine::start_kernel(const Target& target, const SpawnOptions& spawn_options,
                                        bool throwaway, std::optional<std::size_t> made) {
  const KernelAddress address{directory_for(spawn_options),
                              {throwaway ? spawn_options.id : to_hex(simulation_.prng.bits())},
                              identity(made)};
  ModelKernel& kernel =
      kernels_.emplace_back(*this, target, address, throwaway, spawn_options, made);
  if (!throwaway) {
    prune();
  }
  if (!throwaway || (spawn_options.remote_dir && writable())) {
    directories_[address.directory] = &kernel;
  }
  return kernel;
}

ModelKernel* ModelMachine::kernel_at(const KernelAddress& address) const {
  ModelKernel* found = kernel_in(address.directory);
  return found != nullptr && found->address().incarnation == address.incarnation ? found : nullptr;
}

void ModelMachine::remove_directory(const KernelAddress& kernel) {
  directories_.erase(kernel.directory);
}

std::string ModelMachine::identity(std::optional<std::size_t> made) const {
  return name_ + (made ? '-' + std::to_string(*made) : "") + '/' + std::to_string(restarts_);
}

std::vector<ModelKernel*> ModelMachine::kernels_on(std::size_t made) {
  std::vector<ModelKernel*> found;
  for (ModelKernel& kernel : kernels_) {
    if (kernel.space().machine == made) {
      found.push_back(&kernel);
    }
  }
  return found;
}

void ModelMachine::destroy(std::size_t made) {
  for (ModelConnection& connection : connections_) {
    connection.lose_machine(made);
  }
  for (ModelKernel* kernel : kernels_on(made)) {
    kernel->vanish("removed");
    checkpoints_.stop_saving(kernel->address().incarnation.text);
  }
  std::erase_if(directories_,
                [made](const auto& entry) { return entry.second->space().machine == made; });
}

std::vector<std::string> ModelMachine::leftovers() const {
  std::vector<std::string> found;
  for (const ModelKernel& kernel : kernels_) {
    if (simulation_.truth.forgotten.contains(kernel.space().target)) {
      continue;
    }
    const std::string whose = "a kernel of " + kernel.space().target.owner.name();
    if (kernel.alive()) {
      found.push_back(whose + " is still running");
    } else if (kernel_in(kernel.address().directory) == &kernel && kernel.used()) {
      // A kernel that was never used holds no result, and its directory is pruned after 7 days.
      found.push_back("the directory of " + whose + " is still there");
    }
  }
  checkpoints_.add_leftovers(found);
  if (link_.held_commands() > 0) {
    found.emplace_back("a host still holds a command");
  }
  return found;
}

} // namespace holdfast::faults
