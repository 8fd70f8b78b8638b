#pragma once

#include "actors/session/turns/turn.hpp"

namespace holdfast {

/// Puts unreported changes back in the record. Its only state is the wait for the lock.
class PutBackTurn final : public Turn {
public:
  PutBackTurn(SessionParts& parts, PutBackCall call);

private:
  AwaitingLock* awaiting_lock() override { return &state_; }
  void on_locked() override;
  void fail(ErrorCode code, std::string_view message) override;

  UnreportedChanges changes_;
  AwaitingLock state_;
};

} // namespace holdfast
