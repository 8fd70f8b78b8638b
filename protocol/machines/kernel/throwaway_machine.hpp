#pragma once

#include "protocol/machines/kernel/cell_relay.hpp"
#include "protocol/machines/kernel/link.hpp"

namespace holdfast {

/// The fallback: one cell in one command, which is never repeated. On the `files` wire that command
/// can't be written to, so a side link carries tool calls, an interrupt and the rest of a large
/// cell.
class ThrowawayMachine final : public Machine<ToKernel> {
public:
  ThrowawayMachine(Services& services, KernelPort& port, KernelPlan plan);

  void handle(ToKernel message) override;
  [[nodiscard]] std::optional<Time> next_wake() const override;
  [[nodiscard]] bool stopped() const override { return stopped_; }
  [[nodiscard]] std::string waiting_for() const override;

private:
  void on(Tick /*unused*/) {}
  void on(const StartKernel& /*unused*/) {}
  void on(const RunCell& /*unused*/) {}
  void on(const WatchCell& /*unused*/) {}
  void on(const DisposeKernels& /*unused*/) {}
  void on(QueueMoved /*unused*/) {}
  void on(RunThrowaway order);
  void on(InterruptCell order);
  void on(AbortJob order);
  void on(Leave order);
  void on(FramesArrived arrival);
  void on(const CommandEnded& end);
  void on(ToolDispatched /*unused*/) { relay_.count_dispatch(); }
  void on(const ToolAnswered& answer);
  void on(PollerEnded /*unused*/) { relay_.poller_ended(); }

  void read_main(Frame frame);
  bool follows_on(std::uint64_t index);
  void read_side(Frame frame);
  void advance();
  void end_job(Outcome outcome, Ran ran);
  [[nodiscard]] bool needs_side_link() const;
  [[nodiscard]] Ran ran() const { return relay_.started() ? Ran::yes : Ran::unknown; }

  Services& services_;
  KernelPort& port_;
  KernelPlan plan_;
  Journal journal_;
  Link side_link_;
  CellRelay relay_;
  DocumentAssembler answer_;
  std::optional<CommandId> command_;
  std::string cell_id_;
  LogPosition side_position_;
  std::uint64_t next_main_index_ = 0;
  std::uint64_t calls_carried_until_ = 0;
  Time deadline_;
  bool listens_ = false;
  bool has_tools_ = false;
  bool interrupted_ = false;
  bool leaving_ = false;
  bool stopped_ = false;
};

} // namespace holdfast
