#pragma once

#include "actors/kernel/job.hpp"

namespace holdfast {

/// Kills kernels and removes their directories. It has one state, as its command can be repeated
/// until one answers `disposed`.
class DisposalJob final : public JobEndingWith<DisposalEnded> {
public:
  DisposalJob(JobContext& context, DisposeKernels order);

  Reading on_frame(Frame frame) override;

private:
  void work_link(Time now) override { context().work_link(now, opening_); }
  [[nodiscard]] std::string goal() const override { return "its disposal"; }

  Opening opening_;
};

} // namespace holdfast
