#pragma once

#include "faults/real/fault_injector.hpp"

namespace holdfast::sim::chaos {

/// One machine that exists only for this run, and the means to strike it. It is taken down, with
/// all that ran on it, when this process ends in any way.
class ThrowawayTarget final : private faults::RunListener {
public:
  /// `name` is `local`, `ssh` or `docker`. With `spoils_output`, the faults that damage a command's
  /// output can be produced, at the cost of a process on each link. Throws `rigs::Unavailable`.
  ThrowawayTarget(const std::string& name, bool spoils_output);

  static BackendKind kind_named(std::string_view name);
  [[nodiscard]] BackendKind kind() const { return address_.kind; }

  /// They replace every setting by which a host could reach the caller's own machines or records.
  [[nodiscard]] Argv host_flags();
  [[nodiscard]] const EnvironmentChanges& host_environment() const {
    return environment_.host_environment();
  }
  [[nodiscard]] std::filesystem::path trace() const { return beside_state("trace.jsonl"); }
  /// The program to give a host in place of the caller's `python`.
  std::string interpreter(const std::string& python);

  /// The incarnation of the kernel that the owner's record names, or nothing. `owner` is its
  /// `name`.
  [[nodiscard]] std::string kernel_of(const std::string& owner) const;
  /// False if the fault needs a kernel, and the owner has none that is alive. Throws `UsageError`.
  bool strike(const faults::Fault& fault, const std::string& owner);
  /// Whether a fault has yet to take effect.
  [[nodiscard]] bool fault_is_landing() const;
  void heal() { injector_.heal(); }

  [[nodiscard]] std::vector<int> fds() const { return observer_.fds(); }
  /// Does what is due. Returns the kernels that have come to the start of a cell, and are held
  /// there.
  std::vector<std::string> advance();
  [[nodiscard]] bool holds_any() const { return observer_.holds_any(); }
  /// Lets go of the processes that were held before the latest `advance`.
  void release() { observer_.release(); }
  [[nodiscard]] const faults::RealScheduler& clock() const { return scheduler_; }

private:
  [[nodiscard]] std::filesystem::path beside_state(std::string_view name) const {
    return environment_.state_dir().replace_filename(name);
  }

  void on_machine_event(std::string_view what, const Target& target,
                        std::optional<faults::StepIndex> step, Facts facts) override;
  // The rest are about a scenario's calls, and there are none here.
  void on_event(faults::HostLife, Event) override {}
  void on_result(faults::StepIndex, const Result&) override {}
  void on_reply(faults::StepIndex, std::string, bool) override {}
  void on_operated(faults::StepIndex, const OperationResult&, std::string_view) override {}
  void on_stdout(faults::StepIndex, std::string_view) override {}
  void on_tool_call(faults::StepIndex, const ToolCall&, std::function<void(ToolReply)>) override {}
  void on_breakdown(std::string) override {}

  BackendAddress address_;
  bool spoils_output_;
  std::unique_ptr<rigs::DockerRig> engine_;
  faults::TestEnvironment environment_;
  faults::RealScheduler scheduler_;
  faults::History no_history_;
  faults::ProcessObserver observer_;
  faults::FaultInjector injector_;
  std::map<std::string, std::string> interpreters_;
  std::vector<std::string> newly_held_;
};

} // namespace holdfast::sim::chaos
