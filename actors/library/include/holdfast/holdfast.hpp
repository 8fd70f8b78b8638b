// Holdfast: persistent Python kernels on any machine. The manual is docs/cpp.md.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// Spell it `holdfast::`. This name keeps the symbols apart from the library's inner ones.
namespace holdfast_v1 {

/// Bad input, an unusable state directory, or a host that has stopped. What goes wrong with a cell
/// or a backend is told in a `Result` instead.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Any `std::chrono` duration converts to it.
using Seconds = std::chrono::duration<double>;
/// For `Settings::idle_timeout` and `Settings::interrupt_grace`.
inline constexpr Seconds never{std::numeric_limits<double>::infinity()};

enum class Wire { stream, files };
enum class OnTimeout { kill, interrupt };
enum class OnUnreachable { abandon, keep };
enum class Mask { secrets, none };
/// `automatic` is the setting `auto`.
enum class Checkpoint { automatic, off };
enum class Stream { out, err };
enum class Status { success, error, timeout, interrupted, running };
enum class Ran { yes, no, unknown };
enum class KernelMode { session, per_call };

/// A variable that was left out of a checkpoint, a saved file or a fork.
struct LostName {
  std::string name;
  std::string reason;
};

/// What a new kernel got from a checkpoint. docs/checkpoints.md describes the keys.
struct Restored {
  std::uint64_t cell = 0;
  std::uint64_t cells_missed = 0;
  std::uint64_t names = 0;
  std::vector<LostName> lost;
  std::uint64_t values_missed = 0;
};

/// The keys of docs/results.md. A text is empty where the key would be missing.
struct Result {
  struct Kernel {
    KernelMode mode = KernelMode::session;
    bool remote = false;
    bool reused = false;
    std::uint64_t execution_count = 0;
    bool state_reset = false;
    bool state_lost = false;
    bool ended = false;
    std::string cause;
    std::string note;
    std::optional<Restored> restored{};
  };

  Status status = Status::error;
  Ran ran = Ran::no;
  std::string cell_id;
  std::string output;
  std::optional<std::string> value;
  std::string error;
  std::string error_code;
  /// MIME type to content, which is base64 for binary types.
  std::vector<std::map<std::string, std::string>> displays;
  std::string background_output;
  /// How many secrets were replaced in the texts above.
  std::uint64_t masked = 0;
  std::uint64_t tool_calls_made = 0;
  Seconds duration{};
  Kernel kernel;
  bool stdout_truncated = false;
  std::uint64_t stdout_bytes_total = 0;
  std::uint64_t stdout_bytes_captured = 0;
  std::uint64_t stdout_bytes_omitted = 0;
  std::string stdout_spill_path;
  /// All of the above, as `holdfast exec --json` prints it.
  std::string json;
  /// What `holdfast mcp` would show a model.
  std::string text{};
};

/// A function that a cell can import from `holdfast_tools`.
struct Tool {
  std::string name{};
  std::string description{};
  /// A JSON Schema object.
  std::string parameters = "{}";
  /// Takes a JSON object and returns a JSON value. An exception becomes the cell's `ToolError`.
  std::function<std::string(const std::string& arguments)> call{};
};

/// Empty fields take the host's settings.
struct CellOptions {
  bool reset = false;
  std::optional<Seconds> timeout{};
  std::optional<OnTimeout> on_timeout{};
  std::optional<OnUnreachable> on_unreachable{};
  std::optional<std::string> python{};
  std::optional<std::string> cwd{};
  std::vector<Tool> tools{};
  std::optional<std::size_t> max_tool_calls{};
  /// Answer `Status::running` after this long, and let the cell go on.
  std::optional<Seconds> wait{};
  /// Output as it comes, in order, and all of it before the result.
  std::function<void(Stream, std::string_view text)> on_output{};
  /// Called just before the result is returned, for those who would rather not wait on a future.
  std::function<void(const Result&)> on_result{};
};

/// What a `client` backend is asked to run to completion.
struct Command {
  /// `client` or `client:NAME`.
  std::string backend;
  std::string session;
  std::optional<std::string> child;
  /// One line for `sh -c`.
  std::string command;
  /// Its stdin.
  std::string input;
  Seconds timeout{};
};

struct CommandResult {
  /// Its stdout. Stderr and noise may be mixed in.
  std::string output{};
  int returncode = 0;
};

/// The settings of docs/settings.md. Empty fields take the defaults given there.
struct Settings {
  std::optional<std::string> backend{};
  std::optional<Wire> wire{};
  std::optional<Seconds> timeout{};
  std::optional<OnTimeout> on_timeout{};
  std::optional<Seconds> interrupt_grace{};
  std::optional<Seconds> idle_timeout{};
  std::optional<Seconds> connect_timeout{};
  std::optional<Seconds> reconnect_grace{};
  std::optional<OnUnreachable> on_unreachable{};
  std::optional<std::size_t> max_kernels{};
  std::optional<std::size_t> max_tool_calls{};
  std::optional<std::size_t> max_output_bytes{};
  std::optional<std::string> python{};
  std::optional<std::string> cwd{};
  std::optional<std::string> remote_dir{};
  std::vector<std::string> pass_env{};
  std::map<std::string, std::string> env{};
  std::optional<Mask> mask{};
  std::optional<std::string> tools_module{};
  std::optional<std::string> ssh_config{};
  std::optional<std::string> state_dir{};
  /// Shared by all hosts in the process.
  std::optional<std::string> log_level{};
  std::optional<std::string> trace{};
  /// Runs the commands of `client` backends. It throws if it can't tell how one ended.
  std::function<CommandResult(const Command&)> executor{};
  std::optional<Checkpoint> checkpoint{};
  std::optional<std::string> checkpoint_dir{};
  std::optional<std::uint64_t> checkpoint_max_bytes{};
  std::vector<std::string> machine_arg{};
  std::optional<std::string> via{};
};

struct SessionInfo {
  std::string session;
  std::optional<std::string> child;
  /// As `Host::session` takes it, so a secret in it is masked only in `json`.
  std::string backend;
  /// `idle`, `running`, `lost`, `pending`, `ended`, `closing`, `elsewhere` or `damaged`.
  std::string state;
  /// These and the other keys of `holdfast sessions --json`.
  std::string json;
};

struct CloseResult {
  std::size_t closed = 0;
  /// Kernels that could not be reached, and records that could not be changed.
  std::vector<std::string> problems;
};

/// A loss of the kernel, or the restore after one, that its next cell has yet to report.
struct Loss {
  /// Empty if the loss itself has been reported.
  std::string cause;
  std::string note;
  std::optional<Restored> restored{};
};

/// A transfer, or a call about variables, has failed. docs/files.md lists the codes.
class OperationError : public Error {
public:
  OperationError(const std::string& message, std::string code, std::optional<Loss> pending_loss)
      : Error(message), error_code(std::move(code)), loss(std::move(pending_loss)) {}

  std::string error_code;
  /// Only from `get`, `variables`, `save`, `restore` and `fork`.
  std::optional<Loss> loss;
};

struct TransferOptions {
  /// Without it, an existing file refuses the whole transfer.
  bool overwrite = false;
};

struct Transferred {
  /// Links count as files.
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
};

/// Each text is masked, short and on one line.
struct Variable {
  std::string name;
  std::string type;
  std::string summary;
};

struct Variables {
  std::vector<Variable> variables;
  /// How many more the kernel has.
  std::uint64_t omitted = 0;
  std::optional<Loss> loss;
};

struct Completions {
  std::vector<std::string> matches;
  /// A match replaces the characters from here to the cursor.
  std::size_t start = 0;
};

struct Saved {
  std::uint64_t names = 0;
  /// The file's size.
  std::uint64_t bytes = 0;
  std::vector<LostName> lost;
  std::optional<Loss> loss;
};

/// What a kernel got from a saved file.
struct Loaded {
  std::uint64_t names = 0;
  std::vector<LostName> lost;
};

struct Forked;

/// Names one kernel's owner on one backend. Copies are cheap, and dropping them closes nothing.
class Session {
public:
  Result execute(std::string code, CellOptions options = {}) const;
  /// Bad input throws at once. Dropping the future neither blocks nor stops the cell.
  std::future<Result> execute_async(std::string code, CellOptions options = {}) const;
  /// The result of the latest cell, or `Status::running` if it has none within `patience`.
  Result wait(std::optional<Seconds> patience = {}) const;
  /// Asks the running cell to stop, and tells whether there was one. `force` kills its kernel.
  bool interrupt(bool force = false) const;
  /// Ends this owner's kernels on all backends and, unless it is a child, its children's.
  CloseResult close() const;
  /// A delegate of this session, with a kernel of its own. A child has no children.
  [[nodiscard]] Session child(std::string id) const;

  // These wait their turn with the session's cells, and throw `OperationError`.

  /// Copies a file or a folder. Without `to`, it goes to that side's working directory.
  Transferred upload(std::string from, std::optional<std::string> to = {},
                     TransferOptions options = {}) const;
  Transferred download(std::string from, std::optional<std::string> to = {},
                       TransferOptions options = {}) const;
  /// Values are JSON, as text.
  void set(const std::string& name, std::string json) const;
  [[nodiscard]] std::string get(const std::string& name) const;
  [[nodiscard]] Variables variables() const;
  /// `cursor` counts characters, and is the end of `code` if empty.
  [[nodiscard]] Completions complete(const std::string& code,
                                     std::optional<std::size_t> cursor = {}) const;
  /// Writes the variables to a file on this machine, which replaces only an earlier saved file.
  Saved save(const std::string& to) const;
  /// Replaces the kernel with one that has the file's variables. A failure keeps the old kernel.
  Loaded restore(const std::string& from) const;
  /// `child(id)`, with a new kernel that has a copy of this session's variables.
  Forked fork(std::string id) const;

private:
  friend class Host;
  struct State;
  explicit Session(std::shared_ptr<const State> state);
  std::shared_ptr<const State> state_;
};

struct Forked {
  Session child;
  std::uint64_t names = 0;
  std::vector<LostName> lost;
  /// The parent's.
  std::optional<Loss> loss;
};

/// Runs cells from a thread of its own. Any thread may call it and its sessions, callbacks
/// included. Each callback runs on another thread, where it may block or throw.
class Host {
public:
  explicit Host(Settings settings = {});
  Host(Host&& other) noexcept;
  Host& operator=(Host&& other) noexcept;
  /// Kernels and running cells live on, and open calls throw `Error`. Waits for running callbacks.
  ~Host();

  /// On the backend of the settings, unless another is named.
  [[nodiscard]] Session session(std::string name, std::optional<std::string> backend = {}) const;
  /// Every owner in the state directory. No machine is asked.
  [[nodiscard]] std::vector<SessionInfo> sessions() const;

private:
  struct State;
  [[nodiscard]] const State& state() const;
  std::unique_ptr<State> state_;
};

/// Such as "0.2.0".
std::string_view version();

} // namespace holdfast_v1

namespace holdfast {
using namespace holdfast_v1;
} // namespace holdfast
