#pragma once

#include "actors/kernel/inflow.hpp"
#include "actors/kernel/job.hpp"
#include "actors/kernel/outflow.hpp"

#include <variant>

namespace holdfast {

/// Sends an operation and moves its two streams, through any number of drops. It may last for as
/// long as data keeps moving.
class OperationJob final : public JobEndingWith<OperationEnded> {
public:
  OperationJob(JobContext& context, RunOperation order);

  /// Has the kernel undo what is half done, and ends the job soon whether or not it answers.
  void abort() { stop(Aborted{}); }
  /// The pump has read or written something, or has failed to.
  void pump_moved();
  /// How long the pump may take over its last call, once the job has ended.
  [[nodiscard]] Time commit_by() const;

  void leave(Time by) override;
  void on_hello(Hello hello) override;
  void on_remains(Remains /*remains*/) override { found_dead_ = true; }
  Reading on_gone(Gone gone) override;
  Reading on_frame(Frame frame) override;

private:
  /// Nothing is offered before a `hello` has said what to mask, and which serial is next.
  struct Greeting {};

  struct Offered {
    std::uint64_t id = 0;
    OperationSerial serial;
    /// The kernel does nothing until this piece of the document has arrived.
    Outbox::Mark last_piece;
    Inflow output;
    /// The kernel has shown that it began the operation.
    bool begun = false;
    /// Set once `abandon` has been sent: how the job ends, unless the kernel was done by then.
    std::optional<OperationOutcome> stopping;
  };

  void work_link(Time now) override;
  void on_link_failed() override;
  void give_up() override;
  [[nodiscard]] bool engaged() const override { return answered_ || ran() != Ran::no; }
  [[nodiscard]] std::string goal() const override { return "the end of an operation"; }

  void offer();
  void stop(OperationOutcome outcome);
  void finish(OperationOutcome outcome) { end(std::move(outcome), ran(), std::nullopt); }
  Reading on_taken(Offered& offered, const Frame& frame);
  Reading on_output(Offered& offered, Frame piece);
  Reading on_operated(Offered& offered, Operated operated);
  void moved();
  void extend(Time deadline);
  [[nodiscard]] Ran ran() const;
  [[nodiscard]] bool stopping() const;

  RunOperation order_;
  std::variant<Greeting, Offered> state_;
  Outflow input_;
  DocumentAssembler ending_;
  bool answered_ = false;
  /// A command has found the kernel dead, and so delivered nothing.
  bool found_dead_ = false;
  int offers_ = 0;
  /// The deadline as the session knows it. The job never works past this.
  Time deadline_;
};

} // namespace holdfast
