#pragma once

#include "actors/kernel/job.hpp"

namespace holdfast {

/// Starts a kernel. Its command carries no cell and names the kernel by an id, so a repeated
/// command finds the kernel that the first one started.
class StartJob final : public JobEndingWith<StartEnded> {
public:
  StartJob(JobContext& context, StartKernel order);

  void on_hello(Hello hello) override;
  Reading on_gone(Gone gone) override;
  Reading on_cannot(Refusal refusal) override;

private:
  enum class State {
    starting,
    /// The first kernel died as it started, and this is the second.
    replacing,
  };

  void work_link(Time now) override { context().work_link(now, opening_); }
  void on_link_failed() override;
  [[nodiscard]] std::string goal() const override { return "its start"; }

  Opening opening_;
  State state_ = State::starting;
};

} // namespace holdfast
