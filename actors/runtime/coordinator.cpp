#include "actors/runtime/coordinator.hpp"

#include <caf/actor_system.hpp>
#include <caf/logger.hpp>
#include <caf/scheduled_actor.hpp>

namespace holdfast {

void Runnable::run(std::size_t messages) const {
  auto* job = static_cast<caf::resumable*>(job_);
  auto* unit = static_cast<caf::execution_unit*>(unit_);
  // CAF logs nothing here, yet would tell its logger of each turn, under a lock.
  caf::logger::set_current_actor_system(nullptr);
  if (job->resume(unit, messages) == caf::resumable::resume_later) {
    unit->exec_later(job);
  } else {
    intrusive_ptr_release(job);
  }
}

std::uint64_t Runnable::actor_id() const {
  return static_cast<caf::scheduled_actor*>(static_cast<caf::resumable*>(job_))->id();
}

Coordinator::Coordinator(caf::actor_system& system, World& world)
    : abstract_coordinator(system), world_(world), unit_(system, *this) {}

void Coordinator::install(caf::actor_system_config& config, World& world) {
  config.module_factories.emplace_back(
      [&world](caf::actor_system& system) { return new Coordinator(system, world); });
}

// The base class would start a printer that writes to stdout, which carries our protocol.
void Coordinator::start() {}

void Coordinator::stop() {
  world_.drain();
}

void Coordinator::enqueue(caf::resumable* job) {
  world_.schedule(Runnable(job, static_cast<caf::execution_unit*>(&unit_)));
}

} // namespace holdfast
