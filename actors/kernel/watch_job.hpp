#pragma once

#include "actors/kernel/cell_job.hpp"

namespace holdfast {

/// Follows an orphan: a cell that this actor did not send. Its tool calls are not served, and if it
/// has not reached the kernel yet, it is fenced out.
class WatchJob final : public CellJob {
public:
  WatchJob(JobContext& context, WatchCell order);

  void leave(Time /*by*/) override { abort(); }
  void on_hello(Hello hello) override;
  Reading on_gone(Gone gone) override;

private:
  Reading on_event(Frame event) override;
  void work_link(Time now) override;
  [[nodiscard]] bool may_have_arrived() const override { return true; }
  [[nodiscard]] bool asked_to_fence() const override { return true; }
  [[nodiscard]] bool engaged() const override { return state() != State::connecting; }
  [[nodiscard]] std::string goal() const override {
    return "the end of orphaned cell " + cell_id();
  }
};

} // namespace holdfast
