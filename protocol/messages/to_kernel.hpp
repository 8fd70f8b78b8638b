#pragma once

#include "protocol/backends/failure.hpp"
#include "protocol/messages/common.hpp"
#include "protocol/schema/request.hpp"
#include "protocol/wire/documents.hpp"
#include "protocol/wire/frame.hpp"

#include <memory>
#include <variant>

// A kernel's inbox.
namespace holdfast {

// From a session to a kernel.

/// What one cell may do with the caller's tools.
struct Authority {
  std::string cell_id;
  std::string token;
  std::shared_ptr<const CellRequest> request;
  std::size_t budget = 0;
  ToolHandler handler;
};

/// Starts a kernel, which later jobs of this actor then use.
struct StartKernel {
  SpawnOptions spawn_options;
  /// Earlier kernels, which the same command kills first.
  std::vector<KernelAddress> dispose;
  Time connect_by;
  Time deadline;
};

/// Sends a cell, serves its tool calls and follows it to its end.
struct RunCell {
  CellNumber number;
  std::string document;
  Authority authority;
  Duration timeout{};
  /// The caller looks at output before the cell ends.
  bool prompt = false;
  Time connect_by;
  Time deadline;
  /// The packs that must reach the far side before the cell, as indices into `runner::packs`.
  std::vector<std::size_t> packs;
  /// Set if the part of the output that the cell's log leaves out is to be pulled.
  std::shared_ptr<const WholeOutput> whole_output;
};

/// The start of an operation's input, which was read for a kernel that turned out to be dead.
struct UnsentInput {
  std::string bytes;
  /// There is no more.
  bool complete = false;
};

/// Sends an operation and its input, takes its output, and commits or discards that.
struct RunOperation {
  std::shared_ptr<const OperationRequest> request;
  /// From `operation_document`.
  std::string document;
  std::vector<std::size_t> packs;
  /// The record's highest cell number.
  CellNumber after;
  /// A cell that may still be running, and that the operation then waits for.
  std::optional<CellNumber> orphan;
  UnsentInput input;
  Time connect_by;
  Time deadline;
  /// Whenever data moves, the deadline becomes this far away again.
  Duration patience{};
};

/// The fallback: one process for one cell.
struct RunThrowaway {
  RunCell cell;
  SpawnOptions spawn_options;
  std::vector<KernelAddress> dispose;
};

/// Follows a cell that this kernel actor did not send, without serving its tools.
struct WatchCell {
  CellNumber number;
  std::string cell_id;
  Time connect_by;
  /// When its log must have arrived. If the cell is found running, its own deadline counts instead.
  Time deadline;
};

/// Kills kernels and removes their directories.
struct DisposeKernels {
  std::vector<KernelAddress> kernels;
  Time connect_by;
  /// Keep a directory that holds output which no cell has collected.
  bool keep_output = false;
  /// Remove the machine that Holdfast made. If that works, the job ends with `machine_gone`.
  bool remove_machine = false;
};

/// Interrupts the cell that the present job follows.
struct InterruptCell {
  /// The far side signals the cell once for each number, however often it arrives.
  std::uint64_t request = 0;
  /// The kernel is killed if the cell goes on for this long. Empty means never.
  std::optional<Duration> grace;
};

/// Interrupts a cell that no job of this host follows, if it is running.
struct InterruptFromAside {
  CellNumber number;
  InterruptCell interrupt;
  Time connect_by;
};

/// Ends a cell's job at once, and leaves the cell as it is. An operation is abandoned. Other jobs
/// ignore it.
struct AbortJob {};

/// How long a command may take to send its first frame, counted from when it really starts.
struct Patience {
  /// The limit on a connection that was in use before, and so may have gone stale.
  Duration brief{};
  /// The limit on a new connection, which may simply be slow.
  Duration full{};
  /// The command replaces one that was following a cell.
  bool mid_cell = false;
  /// An answer that takes longer than this has waited behind other bytes.
  Duration prompt{};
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

/// Bytes are arriving from the backend: part of a frame of this command, or others that it may be
/// queued behind.
struct BytesMoving {
  CommandId command;
};

/// Another command has found the backend silent, so this one may be dead too.
struct CommandSuspected {
  CommandId command;
};

/// The last message about a command, unless the kernel dropped it.
struct CommandEnded {
  CommandId command;
  /// What went wrong. It means nothing if the command had already done its work.
  TransportFailure failure;
  /// It was given up because nothing came within its patience.
  bool silent = false;
  /// It was silent on a connection that had worked before, so a new connection may succeed.
  bool stale = false;
};

// From a poller to its kernel.

/// One more call has been handed to the caller.
struct ToolDispatched {};

struct ToolAnswered {
  ToolCallId id;
  ToolReply reply;
};

/// A poller's last message: no call is dispatched after this.
struct PollerEnded {};

using ToKernel =
    std::variant<FramesArrived, Tick, RunCell, CommandEnded, ToolDispatched, ToolAnswered, Leave,
                 PollerEnded, StartKernel, DisposeKernels, RunThrowaway, WatchCell, InterruptCell,
                 AbortJob, QueueMoved, InterruptFromAside, BytesMoving, RunOperation, StoreJobDone,
                 CommandSuspected>;

} // namespace holdfast
