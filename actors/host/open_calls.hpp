#pragma once

#include "protocol/messages/calls.hpp"

namespace holdfast {

/// How the host reaches the callers of `execute`, `wait` and `operate`.
class CallerPort {
public:
  virtual ~CallerPort() = default;
  /// False once the call has been answered or cancelled.
  [[nodiscard]] virtual bool is_open(CallId call) const = 0;
  /// Does nothing unless the call is open. The caller of an operation is told only the error code.
  virtual void answer(CallId call, const Result& result) = 0;
};

/// The calls and interrupts that one session has been sent, so that the host can answer them if the
/// session fails.
class OpenCalls {
public:
  /// `cell_id` is empty for a `wait` or an operation.
  void add(CallId call, std::string cell_id, const CallerPort& callers);
  void remove(CallId call);
  /// Wraps the interrupt's callback, to see when the session calls it.
  void add(Interrupt& interrupt);
  /// Gives `result` to each call that is still open, and `false` to each unanswered interrupt.
  void fail(Result result, CallerPort& callers) const;

private:
  struct Call {
    CallId id{};
    std::string cell_id;
  };

  std::vector<Call> calls_;
  /// Each callback is emptied when it is called.
  std::vector<std::shared_ptr<std::function<void(bool)>>> interrupts_;
};

} // namespace holdfast
