#pragma once

#include "faults/real/real_host.hpp"
#include "faults/real/saboteur.hpp"

namespace holdfast::faults {

/// Real hosts and the machines of a `Site`, in real time. It takes any number of steps, also ones
/// that are added while it runs.
class RealArena final : public Arena {
public:
  /// The scenario's backends must be `machine_address`es of the plan.
  RealArena(const Site::Plan& plan, std::filesystem::path holdfast);

  void open(const History& history, Audience& audience) override;
  [[nodiscard]] Duration now() const override { return agenda_.now(); }
  void after(Duration delay, std::function<void()> job) override;
  /// Never returns while a fault is on its way, so the next step finds it in place.
  bool run_until(const std::function<bool()>& done, Duration limit) override;
  void call(HostLife host, StepIndex index) override;
  [[nodiscard]] std::optional<std::string> cannot(const Fault& fault) const override;
  std::optional<std::string> strike(const Fault& fault, const Target& target, HostLife host,
                                    StepIndex step) override;
  void heal() override;
  [[nodiscard]] std::vector<std::string> describe_waits() const override;
  Truth finish() override;

  /// A real fault takes time to begin and to end. Writes down when each was really over.
  void correct_strikes(History& history) const;
  /// The longest that a fault took to land.
  [[nodiscard]] Duration slowest_fault() const { return slowest_fault_; }

private:
  [[nodiscard]] bool fault_is_landing() const;
  void wait_for_news(Duration longest) const;
  void turn(Duration longest);
  [[nodiscard]] std::size_t machine_number(const BackendAddress& address) const;
  Whereabouts whereabouts(const Step& step);
  [[nodiscard]] std::vector<std::string> leftovers() const;

  Site::Plan plan_;
  std::filesystem::path holdfast_;
  Site site_;
  Agenda agenda_;
  const History* history_ = nullptr;
  Audience* audience_ = nullptr;
  std::unique_ptr<Witness> witness_;
  std::deque<Saboteur> saboteurs_;
  std::map<HostLife, RealHost> hosts_;
  /// What stands in for each `cwd` that the scenario names.
  std::map<std::string, std::string> folders_;
  /// By their place in the history's strikes.
  std::map<std::size_t, Duration> fault_ends_;
  std::optional<Duration> landing_since_;
  Duration slowest_fault_{};
};

} // namespace holdfast::faults
