#pragma once

#include "actors/common/machine.hpp"
#include "actors/kernel/answer_reader.hpp"
#include "actors/kernel/cell_relay.hpp"
#include "actors/kernel/side_link.hpp"

#include <variant>

namespace holdfast {

/// The fallback for a machine that can't keep a kernel: one cell in one command. That command is
/// never repeated, since it would run the cell again, so this machine has no `Job` and no retries.
class ThrowawayMachine final : public Machine<ToKernel> {
public:
  ThrowawayMachine(Services& services, KernelPort& port, KernelPlan plan);

  void handle(ToKernel message) override;
  [[nodiscard]] std::optional<Time> next_wake() const override;
  [[nodiscard]] bool stopped() const override { return std::holds_alternative<Stopped>(state_); }
  [[nodiscard]] std::string waiting_for() const override;

private:
  /// Before the cell, and after it.
  struct Idle {};
  struct Running {
    CommandId command;
    Time deadline;
    Time last_heard;
    /// An interrupt has brought the deadline forward, so reaching it is no fault of the backend.
    bool cut_short = false;
    std::uint64_t next_event = 0;
  };
  /// Told to leave, and waiting for the poller to end.
  struct Leaving {};
  struct Stopped {};

  void on(RunThrowaway order);
  void on(InterruptCell order);
  void on(AbortJob order);
  void on(Leave order);
  void on(ToolDispatched /*unused*/) { relay_.count_dispatch(); }
  void on(const ToolAnswered& answer);
  void on(PollerEnded /*unused*/) { relay_.poller_ended(); }
  void on(FramesArrived arrival);
  void on(const CommandEnded& ended);
  void on(BytesMoving moving);
  /// `Tick`, `QueueMoved`, and the orders that only a `KernelMachine` gets.
  template <class Other> void on(const Other& /*unused*/) {}

  void read_main(Running& running, Answer answer);
  void read_main_event(Running& running, Frame event);
  void read_side(Frame frame);
  void greet(Hello hello);
  void advance(Time now);
  void end(CellOutcome outcome, Ran ran);
  /// Null unless the cell is running in that command.
  Running* running_in(CommandId command);
  [[nodiscard]] bool on_side_link(CommandId command);
  [[nodiscard]] Ran ran() const { return relay_.started() ? Ran::yes : Ran::unknown; }

  Services& services_;
  KernelPort& port_;
  KernelPlan plan_;
  HistoryWriter history_;
  CellRelay relay_;
  AnswerReader answers_;
  Outbox outbox_;
  /// Only on `files`, and only if the process has a directory to listen in.
  std::optional<SideLink> side_;
  std::variant<Idle, Running, Leaving, Stopped> state_;
  CellNumber cell_;
  std::string cell_id_;
  bool has_tools_ = false;
  /// True once the session has been told what to mask. No event is taken before that.
  bool secrets_known_ = false;
};

} // namespace holdfast
