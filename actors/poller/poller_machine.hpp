#pragma once

#include "actors/common/machine.hpp"
#include "protocol/messages/to_poller.hpp"

#include <map>

namespace holdfast {

/// The effects of a poller's state machine.
class PollerPort {
public:
  virtual ~PollerPort() = default;
  virtual void tell_kernel(ToKernel message) = 0;
  /// A function for the caller, which turns its answer into `ToolAnswered` while the poller lives.
  virtual std::function<void(ToolReply)> answer_to(ToolCallId id) = 0;
};

/// Holds one cell's authority over the caller's tools, and answers each call once.
class PollerMachine final : public Machine<ToPoller> {
public:
  PollerMachine(Services& services, PollerPort& port, Authority authority);

  void handle(ToPoller message) override;
  [[nodiscard]] std::optional<Time> next_wake() const override { return std::nullopt; }
  [[nodiscard]] bool stopped() const override { return disarmed_; }
  [[nodiscard]] std::string waiting_for() const override;

private:
  enum class CallState { dispatched, answered };

  void on(Tick /*unused*/) {}
  void on(const CallDocument& request);
  void on(ToolAnswered answer);
  void on(Disarm disarm);
  /// Why the call must be refused, if it must.
  [[nodiscard]] std::optional<std::string> objection(const CallDocument& request) const;

  PollerPort& port_;
  Authority authority_;
  HistoryWriter history_;
  std::map<ToolCallId, CallState> calls_;
  bool disarmed_ = false;
};

} // namespace holdfast
