#pragma once

#include "actors/kernel/disposal_job.hpp"
#include "actors/kernel/interrupt_job.hpp"
#include "actors/kernel/operation_job.hpp"
#include "actors/kernel/run_job.hpp"
#include "actors/kernel/start_job.hpp"
#include "actors/kernel/watch_job.hpp"

#include <set>
#include <variant>

namespace holdfast {

/// One kernel as the host sees it. It does one job at a time: it begins the job that the session
/// orders, hands it what happens on the link, and sends its report. The session decides what
/// follows.
class KernelMachine final : public Machine<ToKernel> {
public:
  KernelMachine(Services& services, KernelPort& port, KernelPlan plan)
      : context_(services, port, std::move(plan)) {}

  void handle(ToKernel message) override;
  [[nodiscard]] std::optional<Time> next_wake() const override;
  [[nodiscard]] bool resting() const override { return job_ == nullptr && !context_.pump.ending(); }
  [[nodiscard]] bool stopped() const override { return stopped_; }
  [[nodiscard]] std::string waiting_for() const override;

private:
  using Jobs = std::variant<std::monostate, StartJob, RunJob, WatchJob, InterruptJob, DisposalJob,
                            OperationJob>;

  // From the session.
  void on(StartKernel order) { begin<StartJob>(std::move(order)); }
  void on(RunCell order) { begin<RunJob>(std::move(order)); }
  void on(WatchCell order) { begin<WatchJob>(std::move(order)); }
  void on(InterruptFromAside order) { begin<InterruptJob>(order); }
  void on(DisposeKernels order) { begin<DisposalJob>(std::move(order)); }
  void on(RunOperation order) { begin<OperationJob>(std::move(order)); }
  void on(const RunThrowaway& /*for a ThrowawayMachine*/) {}
  void on(InterruptCell order);
  void on(AbortJob order);
  void on(Leave order);

  // From the poller, the pump and the alarm.
  void on(StoreJobDone done);
  void on(ToolDispatched /*unused*/) { context_.relay.count_dispatch(); }
  void on(const ToolAnswered& answer);
  void on(PollerEnded /*unused*/) { context_.relay.poller_ended(); }
  void on(Tick /*unused*/) {}

  // From the backend.
  void on(FramesArrived arrival);
  void on(const CommandEnded& end);
  void on(QueueMoved moved);
  void on(BytesMoving moving);
  void on(CommandSuspected suspected);

  // From the far side.
  static Reading read(NoAnswer /*unused*/) { return Reading::understood; }
  static Reading read(Malformed /*unused*/) { return Reading::nonsense; }
  Reading read(Frame frame);
  Reading read(Hello hello);
  Reading read(Remains remains);
  Reading read(Gone gone);
  Reading read(Cannot cannot);
  Reading read(CommandFailed failed);
  Reading read_unknown(const Frame& frame);
  void reject(Verb verb, Time now);

  template <class Kind, class Order> void begin(Order order) {
    job_ = &jobs_.emplace<Kind>(context_, std::move(order));
  }
  void report_if_ended();
  void report(StartEnded ended);
  void report(CellEnded ended);
  void report(std::pair<OperationEnded, Time> ended) {
    context_.pump.end(std::move(ended.first), ended.second);
  }
  template <class Ended> void report(Ended ended) { context_.port.tell_session(std::move(ended)); }
  void idle(Time now);
  void note(std::string_view what, Facts facts = {}) const;

  JobContext context_;
  AnswerReader answers_;
  Jobs jobs_;
  /// The job in `jobs_`, or null between jobs.
  Job* job_ = nullptr;
  /// The verbs that have been answered with `unsupported`.
  std::set<std::string> unknown_verbs_;
  bool stopped_ = false;
};

} // namespace holdfast
