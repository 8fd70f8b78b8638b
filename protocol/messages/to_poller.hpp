#pragma once

#include "protocol/messages/to_kernel.hpp"

// A poller's inbox: from its kernel, and `ToolAnswered` from the caller.
namespace holdfast {

/// The cell is over: dispatch no more calls, and answer with `PollerEnded`.
struct Disarm {};

using ToPoller = std::variant<CallDocument, ToolAnswered, Disarm, Tick>;

} // namespace holdfast
