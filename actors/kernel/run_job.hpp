#pragma once

#include "actors/kernel/cell_job.hpp"
#include "actors/kernel/pulled_output.hpp"

namespace holdfast {

/// Sends a cell and its tools' replies, and follows the cell to its end.
class RunJob final : public CellJob {
public:
  RunJob(JobContext& context, RunCell order);

  void interrupt(InterruptCell order) override;
  void tool_answered(const ToolAnswered& answer);
  void leave(Time by) override;

  void on_hello(Hello hello) override;
  void on_remains(Remains remains) override;
  Reading on_gone(Gone gone) override;
  Reading on_frame(Frame frame) override;
  [[nodiscard]] Time next_wake() const override;

private:
  Reading on_event(Frame event) override;
  void work_link(Time now) override;
  void on_link_failed() override;
  bool end_if_delivered() override;
  [[nodiscard]] bool may_have_arrived() const override { return outbox().handed_over(last_piece_); }
  [[nodiscard]] bool asked_to_fence() const override { return interrupted_; }
  [[nodiscard]] bool engaged() const override;
  [[nodiscard]] std::string goal() const override { return "the end of cell " + cell_id(); }

  const std::string token_;
  const bool prompt_;
  const bool has_tools_;
  /// The kernel does nothing with a cell until this piece of it has arrived.
  const Outbox::Mark last_piece_;
  /// Set if the caller wants all of the output.
  std::optional<PulledOutput> pulled_;
  bool interrupted_ = false;
  bool saw_remains_ = false;
  /// The next command asks for no events, since a reply with events may lose its start every time.
  bool greeting_missed_ = false;
  /// The kernel is dead, and its log is that of another cell, which may have this one's number.
  bool log_is_foreign_ = false;
};

} // namespace holdfast
