#pragma once

#include "actors/kernel/job.hpp"

#include <variant>

namespace holdfast {

/// Interrupts a cell that another host may be following, without taking over that host's link.
class InterruptJob final : public JobEndingWith<InterruptEnded> {
public:
  InterruptJob(JobContext& context, InterruptFromAside order);

  void on_hello(Hello hello) override;
  Reading on_gone(Gone gone) override;

private:
  /// Waits for a `hello`, which says whether the cell is running.
  struct Looking {
    InterruptCell interrupt;
  };
  /// The request is in the outbox, until a `pong` confirms it.
  struct Delivering {};

  void work_link(Time now) override { context().work_link(now, opening_); }
  bool end_if_delivered() override;
  [[nodiscard]] std::string goal() const override { return "an interrupt to arrive"; }

  CellNumber cell_;
  Opening opening_;
  std::variant<Looking, Delivering> state_;
};

} // namespace holdfast
