#pragma once

#include "protocol/messages/calls.hpp"

#include <variant>

// The host's inbox.
namespace holdfast {

// From a session to the host.

/// The session needs one of the host's `max_kernels` slots. The grant repeats the ticket.
struct SlotWanted {
  SessionId session;
  SlotTicket ticket;
};

/// The session gives its slot back, or withdraws its request for one.
struct SlotReturned {
  SessionId session;
};

/// The session has no turn, and has handled the host's first `orders` messages. `SlotGranted` is
/// not counted.
struct SessionIdle {
  SessionId session;
  std::uint64_t orders = 0;
  /// True if none of its kernel actors is working in the background or has yet to stop.
  bool quiet = false;
};

/// Answers `EndHistory`.
struct SessionClosed {
  SessionId session;
  CloseId close;
  CloseOutcome outcome;
};

/// Answers `Leave`, and is the session's last message.
struct SessionStopped {
  SessionId session;
};

/// From the host's monitor: the session, one of its kernels or a poller has failed. None of them
/// acts any more.
struct SessionFailed {
  SessionId session;
};

using ToHost = std::variant<SessionIdle, Execute, SlotWanted, SlotReturned, SessionClosed,
                            SessionStopped, Close, Wait, Cancel, Interrupt, Shutdown, Tick,
                            StoreJobDone, SessionFailed, Operate>;

} // namespace holdfast
