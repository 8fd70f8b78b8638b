#pragma once

#include "protocol/machines/kernel/cell_relay.hpp"
#include "protocol/machines/kernel/link.hpp"
#include "protocol/machines/kernel/outage.hpp"

namespace holdfast {

/// One kernel's life as the host sees it: start, run, reattach, death, disposal. It does one job at
/// a time and reports what is known; the session decides what follows.
class KernelMachine final : public Machine<ToKernel> {
public:
  KernelMachine(Services& services, KernelPort& port, KernelPlan plan);

  void handle(ToKernel message) override;
  [[nodiscard]] std::optional<Time> next_wake() const override;
  [[nodiscard]] bool stopped() const override { return stopped_; }
  [[nodiscard]] std::string waiting_for() const override;

private:
  struct Job {
    enum class Kind { start, run, watch, dispose };

    Kind kind;
    Outage outage;
    std::string cell_id;
    LogPosition position;
    std::string token;
    /// Of the cell's last piece.
    Outbox::Mark cell_mark;
    bool prompt = false;
    bool has_tools = false;
    bool greeted = false;
    bool interrupted = false;
    /// A start has found its kernel dead.
    bool had_stillborn = false;
    /// A greeting said that the cell had started.
    bool known_started = false;
    /// A greeting said that it had ended, so what comes now is only history.
    bool known_ended = false;

    [[nodiscard]] bool follows_cell() const { return kind == Kind::run || kind == Kind::watch; }
  };

  // kernel_orders.cpp: what the session and the poller say.
  void on(Tick /*unused*/) {}
  void on(const RunThrowaway& /*unused*/) {}
  void on(StartKernel order);
  void on(RunCell order);
  void on(WatchCell order);
  void on(DisposeKernels order);
  void on(InterruptCell order);
  void on(AbortJob order);
  void on(Leave order);
  void on(ToolDispatched /*unused*/) { relay_.count_dispatch(); }
  void on(const ToolAnswered& answer);
  void on(PollerEnded /*unused*/) { relay_.poller_ended(); }
  Job& begin(Job::Kind kind, Time connect_by, Time call_deadline, Duration lasting_wait);

  // kernel_frames.cpp: what the far side says.
  void on(FramesArrived arrival);
  void on(const CommandEnded& end);
  /// These return false for a frame that makes no sense.
  bool read(Frame frame);
  bool read_hello(std::string_view document);
  bool read_gone(std::string_view document);
  bool read_cannot_or_failed(Verb verb, std::string_view document);
  bool read_refused_cell(CellNumber cell);
  bool read_event(Frame event);
  void replace_stillborn(const Death& death);
  void greet_new_kernel(Hello hello);
  void greet_followed_cell(Hello hello);

  // kernel_machine.cpp: time, and the end of a job.
  void on(QueueMoved news);
  void advance();
  void pursue(Job& job, Time now);
  void link_failed(TransportFailure failure);
  void link_restored();
  void give_up();
  void end_job(Outcome outcome, Ran ran);
  [[nodiscard]] bool sent() const;
  [[nodiscard]] bool engaged() const;
  [[nodiscard]] Ran ran() const;
  void note(std::string_view what, Facts facts = {}) const;

  Services& services_;
  KernelPort& port_;
  KernelPlan plan_;
  Journal journal_;
  Link link_;
  CellRelay relay_;
  DocumentAssembler answer_;
  std::optional<Job> job_;
  std::optional<Time> leave_by_;
  bool stopped_ = false;
};

} // namespace holdfast
