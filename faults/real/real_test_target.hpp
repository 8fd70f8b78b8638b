#pragma once

#include "faults/real/fault_injector.hpp"
#include "faults/real/host_disk.hpp"
#include "faults/real/real_host.hpp"

namespace holdfast::faults {

/// Real hosts and the machines of a `TestEnvironment`, in real time. It takes any number of steps,
/// also ones that are added while it runs.
class RealTestTarget final : public TestTarget {
public:
  /// The scenario's backends must be `machine_address`es of the plan.
  RealTestTarget(const TestEnvironment::Layout& layout, std::filesystem::path holdfast);

  void open(const History& history, RunListener& run_listener) override;
  [[nodiscard]] Duration now() const override { return scheduler_.now(); }
  void after(Duration delay, std::function<void()> job) override;
  /// Does not return while a fault is still taking effect, so the next step finds it in place.
  bool run_until(const std::function<bool()>& done, Duration limit) override;
  void call(HostLife host, StepIndex index) override;
  [[nodiscard]] std::optional<std::string> cannot(const Fault& fault) const override;
  [[nodiscard]] std::optional<std::string> cannot_call(const Step& step) const override;
  std::optional<std::string> inject(const Fault& fault, const Target& target, HostLife host,
                                    StepIndex step) override;
  void heal() override;
  [[nodiscard]] std::vector<std::string> describe_waits() const override;
  Truth finish() override;

  /// A real fault takes time to begin and to end. Writes down when each was really over.
  void correct_end_times(History& history) const;
  /// The longest that a fault took to take effect.
  [[nodiscard]] Duration slowest_fault() const { return slowest_fault_; }

private:
  void end_job(const Target& target, bool by_time_limit);
  void cut_power(HostLife host);
  void suspend(HostLife host, Duration time);
  void resume(std::size_t place);
  [[nodiscard]] bool fault_is_landing() const;
  void wait_for_input(Duration longest) const;
  void turn(Duration longest);
  [[nodiscard]] std::size_t machine_number(const BackendAddress& address) const;
  CallLocation location_of(const Step& step);
  [[nodiscard]] std::vector<std::string> leftovers() const;

  TestEnvironment::Layout layout_;
  std::filesystem::path holdfast_;
  TestEnvironment environment_;
  HostDisk disk_{environment_.state_dir()};
  RealScheduler scheduler_;
  const History* history_ = nullptr;
  RunListener* run_listener_ = nullptr;
  std::unique_ptr<ProcessObserver> observer_;
  std::deque<FaultInjector> injectors_;
  std::map<HostLife, RealHost> hosts_;
  /// What stands in for each `cwd` that the scenario names.
  std::map<std::string, std::string> folders_;
  /// When each fault really ended, by its index in `History::injections`.
  std::map<std::size_t, Duration> fault_ends_;
  /// The hosts that are suspended, by the index of the fault in `History::injections`.
  std::map<std::size_t, HostLife> suspensions_;
  std::optional<Duration> landing_since_;
  Duration slowest_fault_{};
};

} // namespace holdfast::faults
