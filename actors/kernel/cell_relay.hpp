#pragma once

#include "actors/common/machine.hpp"
#include "actors/kernel/kernel_port.hpp"

#include <set>
#include <variant>

namespace holdfast {

/// Sorts one cell's events: output to the session, tool calls to a poller. It also sends the
/// cell's report, since no result may leave while the poller could still dispatch a call.
class CellRelay {
public:
  CellRelay(KernelPort& port, KernelId kernel) : port_(port), kernel_(kernel) {}

  /// Without `authority`, the cell's tool calls are ignored.
  void begin(std::optional<Authority> authority, Duration timeout);
  /// `now` is `Services::boot_time`, here and below, since the cell's time passes on the far side.
  void take(Frame event, Time now);
  /// Passes on the output that was taken, and with `serve_calls` also the tool calls.
  void flush(Time now, bool serve_calls);

  [[nodiscard]] bool started() const { return started_at_.has_value(); }
  [[nodiscard]] const std::optional<Finished>& finished() const { return finished_; }
  [[nodiscard]] bool reply_due() const { return !unanswered_.empty(); }

  void count_dispatch();
  void answered(ToolCallId id) { unanswered_.erase(id); }

  /// Sends the report to the session, as soon as the poller has ended.
  void end(CellEnded report);
  void poller_ended();
  [[nodiscard]] bool waits_for_poller() const { return !std::holds_alternative<NoPoller>(poller_); }

private:
  /// A poller is armed only for a cell that makes a tool call.
  struct NoPoller {};
  struct Armed {};
  struct Disarming {
    CellEnded report;
  };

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
  std::variant<NoPoller, Armed, Disarming> poller_;
};

} // namespace holdfast
