#pragma once

#include "faults/real/process_observer.hpp"
#include "faults/real/test_environment.hpp"

namespace holdfast::faults {

/// Produces the faults of one real machine and its link, and ends each when its time is up.
class FaultInjector {
public:
  FaultInjector(TestEnvironment& environment, std::size_t number, BackendAddress address,
                RealScheduler& scheduler, ProcessObserver& observer);

  /// Starts the fault. `on_end` is called once it has really ended on the machine.
  void inject(const Fault& fault, const RealScheduler::Job& on_end);
  void heal();
  /// Makes later commands pass their output through a process that can corrupt it.
  void relay_output();

  /// Whether the fault needs `relay_output`.
  static bool spoils_output(Fault::Kind kind);

private:
  struct Ongoing {
    Fault::Kind kind;
    RealScheduler::Job on_end;
    std::size_t rate;
  };

  void end(std::uint64_t number);
  [[nodiscard]] bool holds(Fault::Kind kind) const;
  /// The rate of the slowest active `slow_link`, or zero if there is none.
  [[nodiscard]] std::size_t rate() const;
  void set_flag(std::string_view name, bool present) const;
  void set_link();
  void set_power();
  void set_queue();
  void once_done(const RealScheduler::Job& job);

  RealMachine& machine_;
  std::filesystem::path kernels_;
  std::filesystem::path flags_;
  BackendAddress address_;
  RealScheduler& scheduler_;
  ProcessObserver& observer_;
  std::map<std::uint64_t, Ongoing> ongoing_;
  std::uint64_t injections_ = 0;
  /// The state that the machine will be in once the background work is done.
  RealMachine::Power power_ = RealMachine::Power::running;
  rigs::Partition::Policy policy_ = rigs::Partition::Policy::starts_jobs;
  /// How many changes of power state are under way, and how many of those are pauses.
  std::size_t switches_ = 0;
  std::size_t pauses_ = 0;
};

} // namespace holdfast::faults
