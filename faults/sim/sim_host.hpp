#pragma once

#include "actors/engine.hpp"
#include "faults/sim/model_machine.hpp"
#include "faults/sim/model_store.hpp"

namespace holdfast::faults {

/// One life of one host: the shipped `Engine`, and the simulated world that it runs in.
class SimHost final : public World {
public:
  using Machines = std::function<ModelMachine&(const BackendAddress&)>;

  SimHost(Universe& universe, HostLife life, ModelDisk& disk, Machines machines);
  SimHost(const SimHost&) = delete;
  SimHost& operator=(const SimHost&) = delete;
  ~SimHost() override = default;

  void call(StepIndex index);
  void cancel(StepIndex step);
  /// Nothing that it does from this moment has any effect, even within the running handler.
  void crash();
  void leave();

  [[nodiscard]] bool running() const { return engine_.has_value(); }
  [[nodiscard]] std::vector<std::string> describe_waits() const;

  void schedule(Runnable actor) override { universe_.scheduler.schedule(actor, life_); }
  void drain() override { universe_.scheduler.drain(life_); }
  [[nodiscard]] Time now() const override;
  [[nodiscard]] WallTime wall_time() const override;
  std::unique_ptr<Alarm> make_alarm(std::function<void()> ring) override;
  std::uint64_t random() override { return universe_.dice.bits(); }
  std::unique_ptr<Process> start(Command command, ProcessListener listener) override;
  RecordStore& records() override { return store_; }
  std::string save_spill(std::string_view cell_id, std::string_view text) override;
  void record(Event event) override;
  void warn(std::string_view /*message*/) override {}
  void actor_failed(std::string_view reason) override;

private:
  class SimAlarm;

  struct AlarmState {
    std::function<void()> ring;
    std::optional<Time> due;
  };

  Caller caller_for(StepIndex step);
  void check_nothing_is_left();

  Universe& universe_;
  HostLife life_;
  ModelDisk& disk_;
  Machines machines_;
  ModelStore store_;
  std::deque<AlarmState> alarms_;
  std::map<StepIndex, CallId> calls_;
  bool crashed_ = false;
  bool leaving_ = false;
  std::optional<Engine> engine_;
};

} // namespace holdfast::faults
