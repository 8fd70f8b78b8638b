#pragma once

#include "protocol/model/session_info.hpp"
#include "protocol/transport/failure.hpp"
#include "protocol/wire/documents.hpp"
#include "protocol/wire/frame.hpp"

#include <functional>
#include <memory>
#include <variant>

// What the actors say to each other. Each variant is one actor's inbox, and becomes its CAF type.
namespace holdfast {

using SessionId = Serial<struct SessionTag>;
using KernelId = Serial<struct KernelTag>;
using CommandId = Serial<struct CommandTag>;
using CloseId = Serial<struct CloseTag>;
using SlotTicket = Serial<struct SlotTag>;

/// From an actor's own alarm. It may come early.
struct Tick {};

// From the engine to the host, which passes the first four on to the owner's session.

struct Execute {
  CallId call{};
  std::shared_ptr<const CellRequest> request;
  ToolHandler on_tool_call;
  bool streaming = false;
  /// Given by the host.
  std::string cell_id;
};

struct Wait {
  CallId call{};
  Target target;
  std::optional<Duration> patience;
};

struct Cancel {
  CallId call{};
  Target target;
};

struct Interrupt {
  Target target;
  std::function<void(bool)> done;
};

struct Close {
  Owner owner;
  std::function<void(const CloseOutcome&)> done;
};

struct Shutdown {
  std::function<void()> done;
};

// From a session to the host.

/// The session needs one of the host's `max_kernels` places.
struct SlotWanted {
  SessionId session;
  SlotTicket ticket;
};

/// It no longer has, or wants, a place.
struct SlotReturned {
  SessionId session;
};

/// It has dealt with the first `orders` of the host's messages, grants aside.
struct SessionIdle {
  SessionId session;
  std::uint64_t orders = 0;
  /// Nor is it clearing away a kernel.
  bool quiet = false;
};

struct SessionClosed {
  CloseId close;
  CloseOutcome outcome;
};

struct SessionStopped {
  SessionId session;
};

using ToHost = std::variant<SessionIdle, Execute, SlotWanted, SlotReturned, SessionClosed,
                            SessionStopped, Close, Wait, Cancel, Interrupt, Shutdown, Tick>;

// From the host to a session.

struct SlotGranted {
  SlotTicket ticket;
};

/// Only to an idle session, which always answers with `SlotReturned`.
struct Evict {};

struct EndHistory {
  CloseId close;
};

/// To a session or a kernel: let go, leave the far side running, and stop.
struct Leave {};

// From a kernel to its session. A job is one `StartKernel`, `RunCell`, `RunThrowaway`, `WatchCell`
// or `DisposeKernels`, and ends with exactly one `JobEnded`.

/// The first greeting of a job that follows a cell.
struct KernelAnswered {
  KernelId kernel;
  Hello hello;
};

/// The cell's start, texts and displays: in order, each once.
struct CellEvents {
  KernelId kernel;
  std::vector<Frame> events;
};

struct ToolsCounted {
  KernelId kernel;
  std::uint64_t dispatched = 0;
};

/// The far side could not be reached in time, or turned the request down.
struct Unreached {
  TransportFailure failure;
};

/// The job's time ran out on a working link.
struct Overdue {};

/// The cell never started and never will.
struct Withdrawn {};

/// The kernel has seen higher cell numbers than the record, which must have lost writes.
struct Superseded {
  CellNumber fence;
  std::optional<CellNumber> running;
};

struct Aborted {};
struct Disposed {};

/// `Hello` and `Refusal` answer `StartKernel`.
using Outcome = std::variant<Hello, Refusal, Finished, Gone, Unreached, Overdue, Withdrawn,
                             Superseded, Aborted, Disposed>;

struct JobEnded {
  KernelId kernel;
  Outcome outcome;
  Ran ran = Ran::no;
};

/// Between jobs.
struct KernelDied {
  KernelId kernel;
  Death death;
};

struct KernelStopped {
  KernelId kernel;
};

using ToSession =
    std::variant<JobEnded, CellEvents, Execute, KernelStopped, ToolsCounted, KernelAnswered, Tick,
                 SlotGranted, EndHistory, Leave, KernelDied, Evict, Wait, Cancel, Interrupt>;

// From a session to a kernel.

/// What one cell may do with the caller's tools.
struct Authority {
  std::string cell_id;
  std::string token;
  std::shared_ptr<const CellRequest> request;
  std::size_t budget = 0;
  ToolHandler handler;
};

struct StartKernel {
  Birth birth;
  std::vector<KernelAddress> dispose;
  Time connect_by;
  Time deadline;
};

struct RunCell {
  CellNumber number;
  std::string document;
  Authority authority;
  Duration timeout{};
  /// The caller looks at output before the cell ends.
  bool prompt = false;
  Time connect_by;
  Time deadline;
};

/// The fallback: one process for one cell.
struct RunThrowaway {
  RunCell cell;
  Birth birth;
};

/// Follows a cell that this kernel actor did not send, without serving its tools.
struct WatchCell {
  CellNumber number;
  std::string cell_id;
  Time connect_by;
  /// An orphan that is found running gets until its own.
  Time deadline;
};

struct DisposeKernels {
  std::vector<KernelAddress> kernels;
  Time connect_by;
};

struct InterruptCell {};

/// Ends the job at once, and leaves the cell as it is.
struct AbortJob {};

/// How long a command may take to send its first frame, counted from when it really starts.
struct Patience {
  /// On a connection that was in use before, and so may have gone stale.
  Duration brief{};
  /// On a new one, which may simply be slow.
  Duration full{};
};

// From the backend to a kernel.

struct FramesArrived {
  CommandId command;
  std::vector<Frame> frames;
};

/// The command still waits for its turn to start, and those ahead of it are being answered.
struct QueueMoved {
  CommandId command;
};

/// `failure` is how to read the end if the command had not done its work.
struct CommandEnded {
  CommandId command;
  TransportFailure failure;
  /// It was given up because nothing came within its patience.
  bool silent = false;
  /// And it followed commands that were answered, so its connection may only have gone stale.
  bool stale = false;
};

// From a poller to its kernel.

struct ToolDispatched {};

struct ToolAnswered {
  ToolCallId id;
  ToolReply reply;
};

/// Its last message: no call is dispatched after this.
struct PollerEnded {};

using ToKernel = std::variant<FramesArrived, Tick, RunCell, CommandEnded, ToolDispatched,
                              ToolAnswered, Leave, PollerEnded, StartKernel, DisposeKernels,
                              RunThrowaway, WatchCell, InterruptCell, AbortJob, QueueMoved>;

// To a poller: from its kernel, and `ToolAnswered` from the caller.

struct Disarm {};

using ToPoller = std::variant<CallDocument, ToolAnswered, Disarm, Tick>;

} // namespace holdfast
