#include "actors/session/turns/put_back_turn.hpp"

namespace holdfast {

PutBackTurn::PutBackTurn(SessionParts& parts, PutBackCall call)
    : Turn(parts), changes_(std::move(call.changes)), state_{{context_.now(), context_.now()}} {}

void PutBackTurn::on_locked() {
  parts_.losses.put_back(changes_);
  try_save([this] { end(); });
}

void PutBackTurn::fail(ErrorCode /*code*/, std::string_view message) {
  context_.warn("a loss may go untold: " + std::string(message));
  end();
}

} // namespace holdfast
