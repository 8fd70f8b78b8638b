#include "faults/sim/model_machine.hpp"

namespace holdfast::faults {

ModelMachine::ModelMachine(Universe& universe, const BackendAddress& address)
    : universe_(universe), link_(universe, address, [this](Channel& channel) -> FarEnd& {
        return visits_.emplace_back(*this, channel);
      }) {}

void ModelMachine::strike(const Fault& fault, const Owner& victim) {
  using enum Fault::Kind;
  const Duration lasts = duration_of(fault);
  link_.strike(fault);
  if (fault.kind == container_restart || fault.kind == container_remove) {
    restart(fault.wipe || fault.kind == container_remove);
  } else if (fault.kind == container_pause) {
    universe_.scheduler.after(lasts, [this] { resume(); });
  } else if (fault.kind == no_fork) {
    forkless_.cast(universe_.now() + lasts);
  } else if (fault.kind == read_only_disk || fault.kind == disk_full) {
    unwritable_.cast(universe_.now() + lasts);
  }
  for (ModelKernel& kernel : kernels_) {
    if (!kernel.alive() || kernel.space().target.owner != victim) {
      continue;
    }
    if (fault.kind == oom || fault.kind == kill) {
      // Kernels share one count of OOM kills, so a kill just after a neighbour's looks like one.
      const bool mistaken = last_oom_ && kernel.space().born < *last_oom_ &&
                            universe_.now() < *last_oom_ + oom_confusion &&
                            universe_.dice.one_in(2);
      kernel.die(fault.kind == oom || mistaken ? "oom" : "signal");
      last_oom_ = fault.kind == oom ? universe_.now() : last_oom_;
    } else if (fault.kind == kill_supervisor || fault.kind == zombie) {
      // To the host a zombie is the same: it asks the kernel, never a pid.
      kernel.vanish("signal");
    } else if (fault.kind == idle_exit) {
      kernel.expire_if_idle();
    }
  }
}

void ModelMachine::restart(bool wipe) {
  ++restarts_;
  for (ModelKernel& kernel : kernels_) {
    kernel.vanish("restart");
  }
  if (wipe) {
    directories_.clear();
  }
}

void ModelMachine::heal() {
  unwritable_ = forkless_ = {};
  link_.heal();
  universe_.scheduler.urgently([this] { resume(); });
}

void ModelMachine::later(Duration delay, std::function<void()> job) {
  universe_.scheduler.after(delay, [this, job = std::move(job)]() mutable {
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

ModelKernel& ModelMachine::start_kernel(const Target& target, const Birth& birth, bool throwaway) {
  const KernelAddress address{
      directory_for(birth), {throwaway ? birth.id : to_hex(universe_.dice.bits())}, identity()};
  ModelKernel& kernel = kernels_.emplace_back(*this, target, address, throwaway, birth.claim);
  if (!throwaway || (birth.remote_dir && writable())) {
    directories_[address.directory] = &kernel;
  }
  return kernel;
}

void ModelMachine::dispose(const KernelAddress& kernel) {
  ModelKernel* found = kernel_in(kernel.directory);
  if (found != nullptr && found->address().incarnation == kernel.incarnation) {
    found->die("closed");
    directories_.erase(kernel.directory);
  }
}

void ModelMachine::remove_directory(const KernelAddress& kernel) {
  directories_.erase(kernel.directory);
}

std::vector<std::string> ModelMachine::leftovers() const {
  std::vector<std::string> found;
  for (const ModelKernel& kernel : kernels_) {
    const std::string whose = "a kernel of " + kernel.space().target.owner.name();
    if (kernel.alive()) {
      found.push_back(whose + " is still running");
    } else if (kernel_in(kernel.address().directory) == &kernel &&
               kernel.latest_cell() != nullptr) {
      // One that died before any host heard of it holds no result, and is pruned after 7 days.
      found.push_back("the directory of " + whose + " is still there");
    }
  }
  if (link_.held_commands() > 0) {
    found.emplace_back("a host still holds a command");
  }
  return found;
}

} // namespace holdfast::faults
