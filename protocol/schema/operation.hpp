#pragma once

#include "protocol/schema/request.hpp"
#include "protocol/text/captured_text.hpp"

#include <memory>
#include <stdexcept>

// Work for a kernel that is not a cell. docs/operations.md lists the kinds.
namespace holdfast {

/// Why an operation failed. docs/files.md lists the codes.
struct OperationFailure {
  std::string code;
  std::string message;

  friend bool operator==(const OperationFailure&, const OperationFailure&) = default;
};

class OperationDataError : public std::runtime_error {
public:
  OperationDataError(std::string code, const std::string& message)
      : std::runtime_error(message), code_(std::move(code)) {}

  [[nodiscard]] const std::string& code() const { return code_; }

private:
  std::string code_;
};

/// The host's end of an operation's two streams. Its methods may block, so they are called away
/// from the actors, one at a time. All but `discard` may throw `OperationDataError`.
class OperationData {
public:
  virtual ~OperationData() = default;

  /// The next bytes of the input, at most `most` of them. Empty at its end.
  virtual std::string read(std::size_t most) = 0;
  /// The next bytes of the output.
  virtual void write(std::string_view bytes) = 0;
  /// The far side has succeeded, and all of its output has been written.
  virtual void commit() = 0;
  /// Removes what is half done. It follows any failure, that of `commit` too. A host that stops at
  /// once calls neither, so the destructor must do the same.
  virtual void discard() = 0;
};

/// What an operation does with the kernel's variables as a whole.
enum class VariableUse {
  none,
  /// It is refused while they are stale and no result has said so.
  reads,
  /// It is also refused while their loss has yet to be reported, since it would copy nothing.
  saves,
  /// It runs in a new kernel, which becomes the owner's only if it succeeds.
  replaces,
};

struct OperationRequest {
  Target target;
  std::string kind;
  /// A JSON object.
  std::string arguments = "{}";
  std::shared_ptr<OperationData> data;
  /// False spares a call of `read`.
  bool has_input = false;
  /// The kernel holds state afterwards, so its loss is reported even if it has run no cell.
  bool sets_variables = false;
  /// As for a cell.
  std::optional<std::string> python;
  std::optional<std::string> cwd;
  /// Where a kernel on `local` starts, if there is none yet.
  std::optional<std::string> caller_cwd;
  VariableUse use = VariableUse::none;
  /// If this operation succeeds, the call goes on with that one, and gets its result instead.
  std::shared_ptr<const OperationRequest> next;
};

struct OperationResult {
  /// Empty after a success, whose output is in the request's `data`. The message is masked.
  std::optional<OperationFailure> failure;
  /// Set while a loss of the kernel waits to be reported by the next cell.
  std::optional<Cause> lost;
  std::string loss_note;
  /// What to mask in any part of the output that is shown as text.
  Secrets secrets;
  /// Set while a restore waits to be reported by the next cell. `loss_note` then describes it.
  std::optional<Restored> restored;
};

/// Called exactly once, on the world's thread, unless the call is cancelled or the host shuts down.
using OperationHandler = std::function<void(const OperationResult&)>;

} // namespace holdfast
