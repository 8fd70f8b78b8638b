#pragma once

#include "faults/play/history.hpp"

#include <functional>

namespace holdfast::faults {

/// Is told what hosts and machines do during a run. Its methods may call back into the
/// `TestTarget`.
class RunListener {
public:
  virtual ~RunListener() = default;

  virtual void on_event(HostLife host, Event event) = 0;
  /// Reports an event on the far side. `step` is that of the cell concerned, if any.
  virtual void on_machine_event(std::string_view what, const Target& target,
                                std::optional<StepIndex> step, Facts facts) = 0;
  virtual void on_result(StepIndex step, const Result& result) = 0;
  /// The answer to an interrupt or a close, as JSON.
  virtual void on_reply(StepIndex step, std::string reply, bool had_problems) = 0;
  /// The answer to an operation. `value` is the JSON that a `get` has brought, one with `names` and
  /// `lost` for a step that copies variables, or empty.
  virtual void on_operated(StepIndex step, const OperationResult& result,
                           std::string_view value) = 0;
  virtual void on_stdout(StepIndex step, std::string_view text) = 0;
  virtual void on_tool_call(StepIndex step, const ToolCall& call,
                            std::function<void(ToolReply)> answer) = 0;
  virtual void on_breakdown(std::string what) = 0;
};

/// Where a scenario is played: the simulator, or real hosts and machines. Each instance plays one
/// scenario.
class TestTarget {
public:
  virtual ~TestTarget() = default;

  /// Starts the run. Both arguments outlive it, and `history.steps` grows during it.
  virtual void open(const History& history, RunListener& run_listener) = 0;

  [[nodiscard]] virtual Duration now() const = 0;
  /// With no delay, `job` runs before anything else happens, though not within this call.
  virtual void after(Duration delay, std::function<void()> job) = 0;
  /// Lets things happen until `done`. False if that has not come by `limit`, or never can.
  virtual bool run_until(const std::function<bool()>& done, Duration limit) = 0;

  /// Makes the step's call on that host. A host is started by its first call.
  virtual void call(HostLife host, StepIndex step) = 0;
  /// Produces a fault of the link, a machine, a kernel or a host, or `cancel` for `step`'s call;
  /// `late_cancel` comes just after that call's answer. It ends by itself. Returns the reason if it
  /// can't be produced here.
  virtual std::optional<std::string> inject(const Fault& fault, const Target& target, HostLife host,
                                            StepIndex step) = 0;
  /// The reason, if it is known beforehand that this fault can't be produced here.
  [[nodiscard]] virtual std::optional<std::string> cannot(const Fault& /*fault*/) const {
    return std::nullopt;
  }
  /// The same for a call.
  [[nodiscard]] virtual std::optional<std::string> cannot_call(const Step& /*step*/) const {
    return std::nullopt;
  }
  /// Whether `inject` may be called from inside one of that host's events, for a crash at that
  /// point.
  [[nodiscard]] virtual bool crashes_in_mid_step() const { return false; }
  /// Ends every fault.
  virtual void heal() = 0;

  /// Says what each actor or call is waiting for, to explain a run that is stuck.
  [[nodiscard]] virtual std::vector<std::string> describe_waits() const = 0;
  /// Shuts the hosts down, lets the machines come to rest, and says what happened on them.
  virtual Truth finish() = 0;
};

/// Plays the steps, then the healed phase: faults end, each owner runs one more cell and,
/// if it has had operations, one more of those, and all are closed.
History play(const Scenario& scenario, TestTarget& test_target);

} // namespace holdfast::faults
