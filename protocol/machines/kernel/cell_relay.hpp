#pragma once

#include "protocol/machines/kernel/kernel_port.hpp"
#include "protocol/machines/machine.hpp"

#include <set>

namespace holdfast {

/// Sorts one cell's events: output to the session, tool calls to a poller. It also ends jobs, since
/// no result may leave while the poller could still dispatch a call.
class CellRelay {
public:
  CellRelay(KernelPort& port, KernelId kernel) : port_(port), kernel_(kernel) {}

  /// Without `authority`, the cell's tool calls are ignored.
  void begin(std::optional<Authority> authority, Duration timeout);
  void take(Frame event, Time now);
  /// Passes on what was taken. Calls go only if the cell was alive when they were sent.
  void flush(Time now, bool alive);

  [[nodiscard]] bool started() const { return started_at_.has_value(); }
  [[nodiscard]] const std::optional<Finished>& finished() const { return finished_; }
  [[nodiscard]] bool reply_due() const { return !unanswered_.empty(); }

  void count_dispatch();
  void answered(ToolCallId id) { unanswered_.erase(id); }

  /// Tells the session, as soon as the poller has ended.
  void end_job(Outcome outcome, Ran ran);
  void poller_ended();
  [[nodiscard]] bool waits_for_poller() const { return poller_armed_; }

private:
  KernelPort& port_;
  KernelId kernel_;
  std::optional<Authority> authority_;
  Duration timeout_{};
  std::optional<Time> started_at_;
  std::optional<Finished> finished_;
  DocumentAssembler assembler_;
  std::vector<Frame> output_;
  std::vector<CallDocument> calls_;
  std::set<ToolCallId> unanswered_;
  std::uint64_t dispatched_ = 0;
  bool poller_armed_ = false;
  std::optional<JobEnded> report_;
};

} // namespace holdfast
