#include "faults/real/saboteur.hpp"

#include <algorithm>

namespace holdfast::faults {

using enum Fault::Kind;
using Power = RealMachine::Power;

Saboteur::Saboteur(Site& site, std::size_t number, BackendAddress address, Agenda& agenda,
                   Witness& witness)
    : machine_(site.machine(number)), kernels_(site.kernels(number)), flags_(site.faults(number)),
      address_(std::move(address)), agenda_(agenda), witness_(witness) {}

bool Saboteur::spoils_output(Fault::Kind kind) {
  return kind == reply_lost || (kind >= split_output && kind <= noisy_output);
}

void Saboteur::relay_output() {
  set_flag("relay", true);
}

void Saboteur::strike(const Fault& fault, const Agenda::Job& on_end) {
  const std::uint64_t number = ++strikes_;
  ongoing_[number] = {fault.kind, on_end};
  set_flag(name_of(fault.kind), true);
  set_power();
  set_link();
  rigs::TcpProxy* network = machine_.network();
  if (fault.kind == ssh_drop) {
    if (network != nullptr) {
      network->reset();
    } else {
      witness_.kill_commands(address_);
    }
  } else if (fault.kind == ssh_blackhole) {
    network->forget_open_connections();
  } else if (fault.kind == container_restart || fault.kind == container_remove) {
    witness_.expect_restart(address_);
  }
  if (fault.wipe || fault.kind == container_remove) {
    agenda_.in_background([folder = kernels_] {
      std::filesystem::remove_all(folder);
      std::filesystem::create_directory(folder);
    });
  }
  once_done([this, number, lasts = duration_of(fault)] {
    if (lasts == Duration{}) {
      end(number);
    } else {
      agenda_.after(lasts, [this, number] { end(number); });
    }
  });
}

void Saboteur::end(std::uint64_t number) {
  const auto ended = ongoing_.extract(number);
  if (ended.empty()) {
    return;
  }
  const auto& [kind, on_end] = ended.mapped();
  if (!holds(kind)) {
    set_flag(name_of(kind), false);
  }
  set_power();
  set_link();
  once_done(on_end);
}

void Saboteur::heal() {
  while (!ongoing_.empty()) {
    end(ongoing_.begin()->first);
  }
}

void Saboteur::once_done(const Agenda::Job& job) {
  if (switches_ > 0) {
    agenda_.in_background([] {}, job);
  } else {
    job();
  }
}

bool Saboteur::holds(Fault::Kind kind) const {
  return std::ranges::any_of(ongoing_, [&](const auto& one) { return one.second.kind == kind; });
}

void Saboteur::set_flag(std::string_view name, bool present) const {
  if (present) {
    rigs::write_file(flags_ / name, {});
  } else {
    std::filesystem::remove(flags_ / name);
  }
}

void Saboteur::set_link() {
  const bool server_is_down =
      address_.kind == BackendKind::ssh && (power_ != Power::running || switches_ > 0);
  const bool refusing = holds(ssh_drop) || holds(connection_refused) || server_is_down;
  if (rigs::TcpProxy* network = machine_.network()) {
    network->set(refusing, holds(ssh_stall) || pauses_ > 0);
  } else {
    set_flag("unreachable", refusing);
  }
}

void Saboteur::set_power() {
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
  agenda_.in_background([&machine = machine_, from, to] { machine.switch_power(from, to); },
                        [this, pauses] {
                          --switches_;
                          pauses_ -= pauses;
                          set_link();
                        });
}

} // namespace holdfast::faults
