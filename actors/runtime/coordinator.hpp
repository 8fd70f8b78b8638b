#pragma once

#include "actors/runtime/world.hpp"

#include <caf/actor_system_config.hpp>
#include <caf/detail/test_actor_clock.hpp>
#include <caf/execution_unit.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>

namespace holdfast {

/// CAF's scheduler, reduced to handing each runnable actor to the world. With actor.hpp, this
/// is all that depends on CAF 0.17.
class Coordinator final : public caf::scheduler::abstract_coordinator {
public:
  Coordinator(caf::actor_system& system, World& world);

  /// Makes a system built from `config` run its actors in `world`.
  static void install(caf::actor_system_config& config, World& world);

  void start() override;
  void stop() override;
  void enqueue(caf::resumable* job) override;
  caf::actor_clock& clock() noexcept override { return unused_clock_; }
  [[nodiscard]] bool detaches_utility_actors() const override { return false; }

private:
  class Unit final : public caf::execution_unit {
  public:
    Unit(caf::actor_system& system, Coordinator& coordinator)
        : execution_unit(&system), coordinator_(coordinator) {}
    void exec_later(caf::resumable* job) override { coordinator_.enqueue(job); }

  private:
    Coordinator& coordinator_;
  };

  World& world_;
  Unit unit_;
  // CAF can't cancel a delayed message, so actors take their alarms from the world instead.
  caf::detail::test_actor_clock unused_clock_;
};

} // namespace holdfast
