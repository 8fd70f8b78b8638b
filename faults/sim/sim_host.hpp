#pragma once

#include "actors/runtime/engine.hpp"
#include "faults/sim/model_machine.hpp"
#include "faults/sim/store_lanes.hpp"

namespace holdfast::faults {

/// One process of one host: the shipped `Engine`, and the simulated world that it runs in.
class SimHost final : public World {
public:
  using Machines = std::function<ModelMachine&(const BackendAddress&)>;

  /// `local` is the address of the host's own machine. `date_error` is how far that machine's date
  /// is off, and outlives the host.
  SimHost(SimulationState& simulation, HostLife life, ModelDisk& disk, Machines machines,
          BackendAddress local, Duration& date_error, std::size_t number);
  SimHost(const SimHost&) = delete;
  SimHost& operator=(const SimHost&) = delete;
  ~SimHost() override = default;

  void call(StepIndex index);
  void cancel(StepIndex step);
  /// Crashes the host. Nothing that it does afterwards has any effect, even within the running
  /// handler.
  void crash();
  void leave();
  /// Produces a fault for which `affects_one_host` holds.
  void inject(const Fault& fault, const Target& target);
  void heal();

  [[nodiscard]] bool running() const { return engine_.has_value(); }
  [[nodiscard]] std::vector<std::string> describe_waits() const;

  void schedule(Runnable actor) override { simulation_.scheduler.schedule(actor, life_); }
  void drain() override { simulation_.scheduler.drain(life_); }
  [[nodiscard]] Time now() const override;
  [[nodiscard]] Time boot_time() const override;
  [[nodiscard]] WallTime wall_time() const override;
  std::unique_ptr<Alarm> make_alarm(std::function<void()> ring) override;
  std::uint64_t random() override { return simulation_.prng.bits(); }
  std::unique_ptr<Process> start(Command command, ProcessListener listener) override;
  RecordStore& records() override { return store_; }
  void run_store_job(const std::string& lane, std::function<void()> job,
                     std::function<void()> done) override;
  void record(Event event) override;
  void warn(std::string_view /*message*/) override {}
  void actor_failed(std::string_view reason, bool contained) override;

private:
  class SimAlarm;

  struct AlarmState {
    std::function<void()> ring;
    std::optional<Time> due;
  };

  /// An `actor_throws` that waits for its actor's next event.
  struct PendingThrow {
    std::string_view actor;
    Target target;
    Duration until;
  };

  Caller caller_for(StepIndex step);
  OperationRequest request_for(StepIndex index);
  void operate(StepIndex index);
  void note_recorded_kernel(StepIndex step);
  void arm(AlarmState& alarm);
  void suspend(const Fault& fault);
  void resume();
  void throw_if_pending(const Event& event);
  void check_nothing_is_left();

  SimulationState& simulation_;
  HostLife life_;
  ModelDisk& disk_;
  Machines machines_;
  ModelStore store_;
  std::deque<AlarmState> alarms_;
  std::map<StepIndex, CallId> calls_;
  StoreLanes lanes_;
  Duration& date_error_;
  FaultWindow suspended_;
  std::optional<Duration> asleep_since_;
  Duration slept_{};
  std::map<BackendAddress, ModelLink*> links_;
  std::vector<PendingThrow> pending_throws_;
  bool crashed_ = false;
  bool leaving_ = false;
  std::optional<Engine> engine_;
};

} // namespace holdfast::faults
