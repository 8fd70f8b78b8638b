#pragma once

#include "protocol/backends/failure.hpp"
#include "protocol/messages/calls.hpp"
#include "protocol/messages/to_kernel.hpp"

#include <variant>

// A session's inbox.
namespace holdfast {

// From the host to a session.

struct SlotGranted {
  SlotTicket ticket;
};

/// Asks an idle session to give up its slot. It always answers with `SlotReturned`.
struct Evict {};

/// Closes the session: its kernel is killed and its record removed.
struct EndHistory {
  CloseId close;
  /// The close is for a parent and all of its children, so their machine goes too.
  bool whole_session = false;
};

// From a kernel to its session. A kernel does one job at a time. Each job ends with exactly one of
// the `...Ended` messages below, which holds only the outcomes that its kind of job can have.

/// The first `hello` that a cell's or an operation's job receives. It comes before a cell's events.
struct KernelAnswered {
  KernelId kernel;
  Hello hello;
};

/// The kernel is dead, and its log follows. `remains` holds the values to mask in that log.
struct RemainsFound {
  KernelId kernel;
  Remains remains;
};

/// The cell's start, texts and displays, and any `output` that was pulled: in order, each once.
struct CellEvents {
  KernelId kernel;
  std::vector<Frame> events;
};

/// How many of the cell's tool calls have been handed to the caller so far.
struct ToolsCounted {
  KernelId kernel;
  std::uint64_t dispatched = 0;
};

/// The far side could not be reached in time, or turned the request down.
struct Unreached {
  TransportFailure failure;
  /// No other command of the job came before the one that failed.
  bool only_attempt = false;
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

/// The host stopped following the cell, which may still be running.
struct Aborted {};

struct Disposed {
  /// A directory was kept, for output that no cell has collected.
  bool unread = false;
};

/// The kernel has received the request to stop its cell.
struct InterruptDelivered {};

/// `Hello` if the kernel runs, `Refusal` if the machine can't keep one.
using StartOutcome = std::variant<Hello, Refusal, Unreached>;

/// Ends `StartKernel`.
struct StartEnded {
  KernelId kernel;
  StartOutcome outcome;
};

using CellOutcome =
    std::variant<Finished, Gone, Unreached, Overdue, Withdrawn, Superseded, Aborted>;

/// Ends `RunCell`, `RunThrowaway` and `WatchCell`. No tool call of the cell is dispatched after it.
struct CellEnded {
  KernelId kernel;
  CellOutcome outcome;
  Ran ran = Ran::no;
};

/// `Withdrawn` if the cell was not running, `Gone` if the kernel was dead.
using InterruptOutcome = std::variant<InterruptDelivered, Withdrawn, Gone, Unreached>;

/// Ends `InterruptFromAside`.
struct InterruptEnded {
  KernelId kernel;
  InterruptOutcome outcome;
};

using DisposalOutcome = std::variant<Disposed, Unreached>;

/// Ends `DisposeKernels`.
struct DisposalEnded {
  KernelId kernel;
  DisposalOutcome outcome;
};

/// Data has moved or an orphan was found, so the operation may last until `deadline`.
struct OperationExtended {
  KernelId kernel;
  Time deadline;
};

/// The far side has succeeded, and the host's end has been committed.
struct OperationDone {
  /// As in `Operated`.
  std::uint64_t values = 0;
};

/// `Aborted` if it was stopped, and `Overdue` if nothing moved for too long.
using OperationOutcome =
    std::variant<OperationDone, OperationFailure, Gone, Unreached, Overdue, Aborted>;

/// Ends `RunOperation`. Unless it was done, the host's end has been discarded.
struct OperationEnded {
  KernelId kernel;
  OperationOutcome outcome;
  /// Whether the kernel began it.
  Ran ran = Ran::no;
  /// Set in place of a discard if the kernel was `Gone` before, so that another can take over.
  std::optional<UnsentInput> unsent;
};

/// The kernel died while it had no job.
struct KernelDied {
  KernelId kernel;
  Death death;
};

/// Answers `Leave`, and is the kernel actor's last message.
struct KernelStopped {
  KernelId kernel;
};

using ToSession =
    std::variant<StoreJobDone, CellEnded, CellEvents, Execute, KernelStopped, ToolsCounted,
                 KernelAnswered, Tick, SlotGranted, EndHistory, Leave, KernelDied, Evict, Wait,
                 Cancel, Interrupt, RemainsFound, StartEnded, InterruptEnded, DisposalEnded,
                 Operate, OperationExtended, OperationEnded>;

} // namespace holdfast
