#pragma once

#include "protocol/base/serial.hpp"
#include "protocol/schema/operation.hpp"

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The JSON that frames carry; docs/wire.md describes each field. What the far side sends is not
// trusted: a parser returns nothing for a document that is malformed or out of bounds.
namespace holdfast {

/// Tells one kernel from any other that has had, or will have, the same directory.
struct Incarnation {
  std::string text;

  friend bool operator==(const Incarnation&, const Incarnation&) = default;
};

/// Where a backend keeps one owner's checkpoint.
struct CheckpointPlace {
  std::string id;
  /// Empty for the far side's default.
  std::optional<std::string> directory;
  /// Stands in for that default where it can't be used.
  std::string beside;

  friend bool operator==(const CheckpointPlace&, const CheckpointPlace&) = default;
};

/// Has a kernel save its variables.
struct CheckpointTerms {
  CheckpointPlace place;
  std::uint64_t max_bytes = 0;
};

struct KernelAddress {
  std::string directory;
  Incarnation incarnation;
  std::string machine;
  /// Only for a disposal: a checkpoint that goes with the kernel.
  std::optional<CheckpointPlace> checkpoint;

  friend bool operator==(const KernelAddress&, const KernelAddress&) = default;
};

/// The next event that the host needs.
struct LogPosition {
  CellNumber cell;
  std::uint64_t index = 0;
};

/// What is fixed when a kernel starts.
struct SpawnOptions {
  std::string id;
  std::optional<std::string> cwd;
  std::optional<std::string> remote_dir;
  std::map<std::string, std::optional<std::string>> pass_env;
  Duration claim{};
};

struct Opening {
  enum class Mode { spawn, attach, once, dispose };

  Mode mode = Mode::attach;
  Wire wire = Wire::stream;
  std::vector<KernelAddress> dispose;
  /// For `dispose`: a directory stays if it holds output that no cell has collected.
  bool keep_output = false;
  /// For `dispose`: the machine goes, with all that is on it.
  bool remove_machine = false;
  /// For `spawn` and `once`.
  SpawnOptions spawn_options;
  /// For `attach`.
  KernelAddress kernel;
  std::optional<LogPosition> follow;
  /// The link that the kernel has is left alone.
  bool aside = false;
  Duration wait{};
  Duration linger{};
};

/// A command's stdin: the line with the runner program, then frames.
struct CommandInput {
  std::string_view program;
  std::string frames;
  MachineUse machine = MachineUse::existing;

  [[nodiscard]] std::size_t size() const { return program.size() + frames.size(); }
};

/// With the `open` document.
CommandInput opening_input(const Opening& opening);

/// A request with the host's settings filled in.
struct CellTerms {
  std::string token;
  Duration timeout{};
  OnTimeout on_timeout = OnTimeout::kill;
  std::size_t max_tool_calls = 0;
  std::optional<Duration> idle_timeout;
  /// False for a process that has just been started in the cell's directory.
  bool may_move = true;
  /// Set if the whole output is to be pulled: how long the cell waits for a host that is silent.
  std::optional<Duration> output_patience;
  std::optional<CheckpointTerms> checkpoint;
};

std::string cell_document(const CellRequest& request, const CellTerms& terms,
                          const Settings& settings);
/// In zlib's format, for a cell that has to fit in one command.
std::string deflated(std::string_view document);
std::string reply_document(const ToolReply& reply);

/// Orders the operations of one kernel.
using OperationSerial = Serial<struct OperationSerialTag>;

struct OperationTerms {
  std::optional<Duration> idle_timeout;
  Duration patience{};
  std::optional<CheckpointTerms> checkpoint;
  /// For an operation that saves or loads variables: how long one of them may take.
  std::optional<Duration> time_for_a_name;
};

/// All of an `operate` document but its place in the kernel's order, which `with_place` adds.
std::string operation_document(const OperationRequest& request, const OperationTerms& terms,
                               const Settings& settings);
std::string with_place(std::string document, OperationSerial serial, CellNumber after);

struct Hello {
  KernelAddress address;
  std::uint64_t pid = 0;
  std::string python_version;
  CellNumber fence;
  CellNumber started;
  std::string token;
  /// Set while a cell runs.
  std::optional<Duration> remaining;
  std::vector<std::string> secrets;
  /// What the kernel can do, and the packs that it has.
  std::vector<std::string> capabilities;
  /// The working directory that the kernel began in. Empty if it does not say.
  std::string start_directory;
  /// The highest that it has accepted.
  OperationSerial operations;
};

/// What a dead kernel says in place of `hello`.
struct Remains {
  std::vector<std::string> secrets;
  /// Of the latest cell to start. Empty if that is not known.
  std::string token;
};

/// A token names its cell, so that a host whose record lost writes can tell whose log it has found.
std::string make_token(std::string_view cell_id, std::string_view random);
std::optional<std::string> cell_id_in(std::string_view token);

struct Death {
  Cause cause = Cause::unknown;
  /// It was disposed of on purpose.
  bool closed = false;
  std::string detail;
  /// The threads and processes that an idle exit took with it, as a phrase.
  std::string ended;
};

struct Gone {
  Death death;
  std::optional<CellNumber> started;
};

/// The answer `cannot` or `failed`.
struct Refusal {
  std::string reason;
  std::optional<std::string> writable_directory;
};

struct Finished {
  enum class Status { success, error, timeout, interrupted, died, unstarted };

  Status status = Status::error;
  std::string error;
  Duration duration{};
  std::optional<Death> death;

  [[nodiscard]] Ran ran() const { return status == Status::unstarted ? Ran::no : Ran::yes; }
};

/// The answer `operated`.
struct Operated {
  /// The length of the output, after a success.
  std::uint64_t bytes = 0;
  /// After a `set` in a kernel that saves: how many values it has been given.
  std::uint64_t values = 0;
  std::optional<OperationFailure> failure;
  /// With the code `declined`: what a new offer has to pass.
  OperationSerial operations;
  CellNumber fence;
};

/// The output of `restore`, or of `load`, which has only names. No text in it has been cleaned.
struct RestoreOutput {
  /// Empty if nothing was loaded, and `reason` then says why.
  std::optional<Restored> restored;
  std::string reason;
  /// A file on the backend that has what could not be loaded.
  std::string kept;
};

struct CallDocument {
  ToolCallId id;
  std::string token;
  /// `arguments` has not been checked yet.
  ToolCall call;
};

std::optional<Hello> parse_hello(std::string_view json);
std::optional<Remains> parse_remains(std::string_view json);
std::optional<Gone> parse_gone(std::string_view json);
std::optional<Refusal> parse_refusal(std::string_view json);
std::optional<Finished> parse_finished(std::string_view json);
std::optional<Operated> parse_operated(std::string_view json);
std::optional<RestoreOutput> parse_restore_output(std::string_view json);
std::optional<CallDocument> parse_call(std::string_view document);
std::optional<Display> parse_display(std::string_view json);

/// Whether `json` is one JSON object on one line, within the limit on nesting.
bool is_json_object_line(std::string_view json);

} // namespace holdfast
