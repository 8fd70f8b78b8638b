#include "faults/real/fault_injector.hpp"

#include <algorithm>

namespace holdfast::faults {

using enum Fault::Kind;
using Power = RealMachine::Power;

FaultInjector::FaultInjector(TestEnvironment& environment, std::size_t number,
                             BackendAddress address, RealScheduler& scheduler,
                             ProcessObserver& observer)
    : machine_(environment.machine(number)), kernels_(environment.kernels(number)),
      flags_(environment.faults(number)), address_(std::move(address)), scheduler_(scheduler),
      observer_(observer) {}

bool FaultInjector::spoils_output(Fault::Kind kind) {
  return kind == reply_lost || kind == split_output || kind == truncated_output ||
         kind == noisy_output;
}

void FaultInjector::relay_output() {
  set_flag("relay", true);
}

void FaultInjector::inject(const Fault& fault, const RealScheduler::Job& on_end) {
  const std::uint64_t number = ++injections_;
  ongoing_[number] = {fault.kind, on_end, fault.rate};
  set_flag(name_of(fault.kind), true);
  set_power();
  set_queue();
  set_link();
  rigs::TcpProxy* network = machine_.network();
  if (fault.kind == ssh_drop) {
    if (network != nullptr) {
      network->reset();
    } else {
      observer_.kill_commands(address_);
    }
  } else if (fault.kind == ssh_blackhole) {
    network->forget_open_connections();
  } else if (fault.kind == container_restart || fault.kind == container_remove) {
    observer_.expect_restart(address_);
  }
  if (fault.wipe || fault.kind == container_remove) {
    scheduler_.in_background([folder = kernels_] {
      std::filesystem::remove_all(folder);
      std::filesystem::remove_all(folder.parent_path() / "state");
      std::filesystem::create_directory(folder);
    });
  }
  once_done([this, number, lasts = duration_of(fault)] {
    if (lasts == Duration{}) {
      end(number);
    } else {
      scheduler_.after(lasts, [this, number] { end(number); });
    }
  });
}

void FaultInjector::end(std::uint64_t number) {
  const auto ended = ongoing_.extract(number);
  if (ended.empty()) {
    return;
  }
  const Fault::Kind kind = ended.mapped().kind;
  if (!holds(kind)) {
    set_flag(name_of(kind), false);
  }
  set_power();
  set_queue();
  set_link();
  once_done(ended.mapped().on_end);
}

void FaultInjector::heal() {
  while (!ongoing_.empty()) {
    end(ongoing_.begin()->first);
  }
}

void FaultInjector::once_done(const RealScheduler::Job& job) {
  if (switches_ > 0) {
    scheduler_.in_background([] {}, job);
  } else {
    job();
  }
}

bool FaultInjector::holds(Fault::Kind kind) const {
  return std::ranges::any_of(ongoing_, [&](const auto& one) { return one.second.kind == kind; });
}

std::size_t FaultInjector::rate() const {
  std::size_t slowest = 0;
  for (const auto& [number, fault] : ongoing_) {
    if (fault.kind == slow_link && (slowest == 0 || fault.rate < slowest)) {
      slowest = fault.rate;
    }
  }
  return slowest;
}

void FaultInjector::set_flag(std::string_view name, bool present) const {
  if (present) {
    rigs::write_file(flags_ / name, {});
  } else {
    std::filesystem::remove(flags_ / name);
  }
}

void FaultInjector::set_link() {
  const bool server_is_down =
      address_.kind == BackendKind::ssh && (power_ != Power::running || switches_ > 0);
  const bool refusing = holds(ssh_drop) || holds(connection_refused) || server_is_down;
  if (rigs::TcpProxy* network = machine_.network()) {
    network->set(refusing, holds(ssh_stall) || pauses_ > 0);
    network->throttle(rate());
  } else {
    set_flag("unreachable", refusing);
  }
}

void FaultInjector::set_queue() {
  using enum rigs::Partition::Policy;
  const auto policy = holds(machine_refused)  ? refuses_jobs
                      : holds(machine_queued) ? queues_jobs
                                              : starts_jobs;
  if (std::exchange(policy_, policy) != policy) {
    machine_.partition()->set(policy);
  }
}

void FaultInjector::set_power() {
  const Power to = holds(container_remove)    ? Power::removed
                   : holds(container_restart) ? Power::stopped
                   : holds(container_pause)   ? Power::paused
                                              : Power::running;
  const Power from = std::exchange(power_, to);
  if (from == to) {
    return;
  }
  const std::size_t pauses = to == Power::paused ? 1 : 0;
  ++switches_;
  pauses_ += pauses;
  scheduler_.in_background([&machine = machine_, from, to] { machine.switch_power(from, to); },
                           [this, pauses] {
                             --switches_;
                             pauses_ -= pauses;
                             set_link();
                           });
}

} // namespace holdfast::faults
