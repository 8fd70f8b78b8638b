#pragma once

#include "actors/session/waiters.hpp"
#include "protocol/messages/calls.hpp"
#include "protocol/schema/record.hpp"

#include <variant>

// The kinds of work that take a turn with the owner's lock. Each names the class in turns/ that
// does it. Work that `has_result` ends in a `Result`, which a later `wait` may share.
namespace holdfast {

struct CellCall {
  using Turn = class CellTurn;
  static constexpr bool has_result = true;
  Execute order;
};

/// Fetches the latest cell's result.
struct WaitCall {
  using Turn = class WaitTurn;
  static constexpr bool has_result = true;
};

struct OperationCall {
  using Turn = class OperationTurn;
  static constexpr bool has_result = false;
  Operate order;
};

/// An operation that replaces the kernel.
struct LoadCall : OperationCall {
  using Turn = class LoadTurn;
};

struct CloseCall {
  using Turn = class CloseTurn;
  static constexpr bool has_result = false;
  CloseId close;
  bool whole_session = false;
};

/// Puts changes back in the record, because a caller threw away the result that reported them.
struct PutBackCall {
  using Turn = class PutBackTurn;
  static constexpr bool has_result = false;
  UnreportedChanges changes;
};

/// One entry in an owner's queue.
struct QueuedCall {
  std::variant<CellCall, WaitCall, OperationCall, LoadCall, CloseCall, PutBackCall> work;
  Waiters waiters;

  /// Null unless it is a cell.
  [[nodiscard]] const Execute* cell() const {
    const auto* call = std::get_if<CellCall>(&work);
    return call != nullptr ? &call->order : nullptr;
  }
  /// Null unless it is an operation.
  [[nodiscard]] const Operate* operation() const {
    const OperationCall* call = std::get_if<OperationCall>(&work);
    call = call != nullptr ? call : std::get_if<LoadCall>(&work);
    return call != nullptr ? &call->order : nullptr;
  }

  [[nodiscard]] bool is_close() const { return std::holds_alternative<CloseCall>(work); }
  [[nodiscard]] bool has_result() const {
    return std::visit([]<class Call>(const Call&) { return Call::has_result; }, work);
  }
};

} // namespace holdfast
