#pragma once

#include "actors/session/turns/cell_turn.hpp"
#include "actors/session/turns/close_turn.hpp"
#include "actors/session/turns/load_turn.hpp"
#include "actors/session/turns/put_back_turn.hpp"
#include "actors/session/turns/wait_turn.hpp"

namespace holdfast {

/// Room for one turn, so that starting a turn allocates nothing. To add a kind of turn, derive a
/// class from `Turn`, list it here, and give it a call in queued_call.hpp.
using AnyTurn = std::variant<std::monostate, CellTurn, WaitTurn, OperationTurn, LoadTurn, CloseTurn,
                             PutBackTurn>;

} // namespace holdfast
