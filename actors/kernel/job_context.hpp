#pragma once

#include "actors/common/machine.hpp"
#include "actors/kernel/cell_relay.hpp"
#include "actors/kernel/data_pump.hpp"
#include "actors/kernel/link.hpp"

namespace holdfast {

/// What the jobs of one kernel actor work with, and what one job leaves for the next.
struct JobContext {
  JobContext(Services& its_services, KernelPort& its_port, KernelPlan its_plan);

  /// Makes this the kernel that later commands attach to.
  void adopt(KernelAddress kernel);
  /// `Link::work`, with `needs.slept` filled in.
  void work_link(Time now, const Opening& opening, Link::Needs needs = {});
  /// Records the kernel's death and closes the link.
  void kernel_gone(const Gone& gone, const std::string& cell_id);
  /// For a command that reports a failure or a death. Without a `hello`, it delivered nothing.
  void retract_unless_greeted();
  /// Drops what the job left unsent, and starts to measure how long the host sleeps.
  void job_ended();
  /// An earlier sleep says nothing against a link that has been heard since.
  void measure_sleep_from_now();

  Services& services;
  KernelPort& port;
  KernelPlan plan;
  HistoryWriter history;
  Outbox outbox;
  std::unique_ptr<Link> link;
  CellRelay relay;
  DataPump pump;
  /// The opening for `plan.address`.
  Opening attach;
  /// The highest that the kernel is known to have accepted, or that it has been offered.
  OperationSerial operations;
  /// The highest fence that the kernel has told of.
  CellNumber fence;
  /// Set by `Leave`.
  std::optional<Time> leave_by;
  /// True once the session has been told what to mask. No event is taken before that.
  bool secrets_known = false;
  /// How far `boot_time` was ahead of `now` when the latest job ended, or the resting link
  /// was last heard.
  Duration slept{};
};

} // namespace holdfast
