#pragma once

#include "protocol/model/request.hpp"
#include "protocol/model/serial.hpp"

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

struct KernelAddress {
  std::string directory;
  Incarnation incarnation;
  std::string machine;

  friend bool operator==(const KernelAddress&, const KernelAddress&) = default;
};

/// The next event that the host needs.
struct LogPosition {
  CellNumber cell;
  std::uint64_t index = 0;
};

/// What is fixed when a kernel starts.
struct Birth {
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
  /// For `spawn` and `once`.
  Birth birth;
  /// For `attach`.
  KernelAddress kernel;
  std::optional<LogPosition> follow;
  Duration wait{};
  Duration linger{};
};

/// A command's stdin: the line with the runner program, then frames.
struct CommandInput {
  std::string_view program;
  std::string frames;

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
};

std::string cell_document(const CellRequest& request, const CellTerms& terms,
                          const Settings& settings);
std::string reply_document(const ToolReply& reply);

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
};

struct Death {
  Cause cause = Cause::unknown;
  /// It was disposed of on purpose.
  bool closed = false;
  std::string detail;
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
  enum class Status { success, error, timeout, interrupted, died };

  Status status = Status::error;
  std::string error;
  Duration duration{};
  std::optional<Death> death;
};

struct CallDocument {
  ToolCallId id;
  std::string token;
  /// `arguments` has not been checked yet.
  ToolCall call;
};

std::optional<Hello> parse_hello(std::string_view json);
std::optional<Gone> parse_gone(std::string_view json);
std::optional<Refusal> parse_refusal(std::string_view json);
std::optional<Finished> parse_finished(std::string_view json);
std::optional<CallDocument> parse_call(std::string_view document);
std::optional<Display> parse_display(std::string_view json);

/// Whether `json` is one JSON object on one line, within the limit on nesting.
bool is_json_object_line(std::string_view json);

} // namespace holdfast
