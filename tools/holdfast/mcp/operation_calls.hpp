#pragma once

#include "tools/holdfast/mcp/conversation.hpp"
#include "tools/holdfast/mcp/operation_text.hpp"

namespace holdfast::cli {

/// A model's transfers and listings in one session. Each call is answered after `patience` at the
/// latest. A transfer then goes on, and the same call again waits for it.
class OperationCalls {
public:
  struct Call {
    /// Names the request, for `cancel`.
    std::string key;
    std::function<void(OperationText)> answer;
    std::function<void()> drop;
  };

  /// `cells` is the same session's, so that cells and operations keep the order of their calls.
  OperationCalls(Runtime& runtime, Conversation& cells, Target target, Duration patience);

  /// Throws `UsageError`.
  void transfer(Call call, TransferOrder order);
  /// The text takes at most `room` bytes.
  void list_variables(Call call, std::size_t room);

  /// Stops what that call asked for, even if it was told that this goes on.
  void cancel(std::string_view key);
  /// A client may use a request's id again.
  void forget_key(std::string_view key);
  void stop_running_transfer();

  /// A line on each transfer for which no call waits. The end of one is told once.
  std::string take_transfer_notes();

private:
  struct OpenCall : Call {
    std::unique_ptr<Alarm> alarm;
  };

  struct Errand {
    /// Empty for a listing.
    std::optional<TransferOrder> order;
    std::list<OpenCall> calls;
    /// Of the latest call that was told that it goes on.
    std::string told_key;
    /// Set once the engine has it.
    std::optional<CallId> asked;
    /// Set if it ended while no call waited.
    std::optional<OperationText> outcome;
  };
  using Errands = std::list<std::shared_ptr<Errand>>;

  template <class Value, class Tell> Errand& begin(Operation<Value> operation, Tell tell);
  void wait_for(Errand& errand, Call call, Duration patience);
  void conclude(Errand& errand, OperationText outcome);
  void call_off(const Errand& errand);
  void remove(const Errand& errand);

  Runtime& runtime_;
  Conversation& cells_;
  Target target_;
  Duration patience_;
  Errands errands_;
};

} // namespace holdfast::cli
