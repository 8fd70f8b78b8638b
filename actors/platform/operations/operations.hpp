#pragma once

#include "actors/platform/operations/transfer_progress.hpp"
#include "actors/runtime/engine.hpp"

// The operations as every front end uses them: a function makes an `Operation`, `start` hands
// it to the engine, and `to_json` gives the answer of `serve`. docs/files.md describes them.
namespace holdfast {

/// Paths are any bytes but NUL.
struct Transfer {
  std::string from;
  std::optional<std::string> to;
  bool overwrite = false;
  /// If set, the host's path starts in this folder and can't leave it. Otherwise it starts in the
  /// working directory as it is when the operation is made.
  std::optional<std::string> root;
  /// Optional, for a caller that wants to watch.
  std::shared_ptr<TransferProgress> progress;
};

struct Transferred {
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
  /// Where the copy is, safe to print. It is not a part of the JSON.
  std::string path;
};

struct ValueSet {};

struct ValueGot {
  /// Valid JSON on one line, otherwise as the kernel wrote it.
  std::string json;
};

/// Each text is masked, short and on one line.
struct Variable {
  std::string name;
  std::string type;
  std::string summary;
};

struct VariableList {
  std::vector<Variable> variables;
  /// How many more the kernel has.
  std::uint64_t omitted = 0;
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
  /// Masked and bounded.
  std::vector<LostName> lost;
};

/// What a new kernel got from a saved file, or from another kernel.
struct Loaded {
  std::uint64_t names = 0;
  std::vector<LostName> lost;
};

/// A loss of the kernel, or the restore after one, that the next cell has yet to report.
struct PendingLoss {
  /// Empty if the loss itself has been reported.
  std::optional<Cause> cause;
  std::string note;
  std::optional<Restored> restored;
};

std::optional<PendingLoss> pending_loss(const OperationResult& result);

template <class Value> struct OperationAnswer {
  /// If set, `value` means nothing.
  std::optional<OperationFailure> failure;
  /// From the operations that read variables, with or without a failure. A copy has its source's.
  std::optional<PendingLoss> loss;
  Value value;
};

template <class Value> struct Operation {
  /// A front end may still say in it how to start a kernel.
  OperationRequest request;
  /// To be called once, with the engine's result.
  std::function<OperationAnswer<Value>(const OperationResult&)> answer;
};

// These throw `UsageError` for input that can't be used. All else is a failure in the answer.

Operation<Transferred> upload_operation(Target target, Transfer transfer);
Operation<Transferred> download_operation(Target target, Transfer transfer);
Operation<ValueSet> set_operation(Target target, const std::string& name, std::string json);
Operation<ValueGot> get_operation(Target target, const std::string& name);
Operation<VariableList> variables_operation(Target target);
/// `cursor` counts characters, and is the end of `code` if empty.
Operation<Completions> complete_operation(Target target, const std::string& code,
                                          std::optional<std::size_t> cursor);
Operation<Saved> save_operation(Target target, const std::string& to);
Operation<Loaded> restore_operation(Target target, const std::string& from);
/// The variables pass through a nameless file in the host's `folder`.
Operation<Loaded> copy_operation(Target from, Target to, const std::string& folder);
/// The same, to `child` from its session.
Operation<Loaded> fork_operation(Target child, const std::string& folder);

/// Has the request's `next` start its kernel as the request itself would.
OperationRequest with_one_kernel_place(OperationRequest request);

/// `done` takes an `OperationAnswer<Value>`, and is called as an `OperationHandler` is.
template <class Value, class Done>
CallId start(Engine& engine, Operation<Value> operation, Done done) {
  return engine.operate(with_one_kernel_place(std::move(operation.request)),
                        [answer = std::move(operation.answer), done = std::move(done)](
                            const OperationResult& result) { done(answer(result)); });
}

/// A success as a JSON object on one line.
std::string to_json(const OperationAnswer<Transferred>& answer);
std::string to_json(const OperationAnswer<ValueSet>& answer);
std::string to_json(const OperationAnswer<ValueGot>& answer);
std::string to_json(const OperationAnswer<VariableList>& answer);
std::string to_json(const OperationAnswer<Completions>& answer);
std::string to_json(const OperationAnswer<Saved>& answer);
std::string to_json(const OperationAnswer<Loaded>& answer);

/// For people: "3 files, 1.2 MB".
std::string describe(const Transferred& transferred);
/// "1 name", "12 names".
std::string describe_names(std::uint64_t names);
/// "950 B", "1.2 MB".
std::string describe_bytes(std::uint64_t bytes);

/// A JSON object with `error_code` and the keys of a loss, but not the message.
std::string failure_data(const OperationFailure& failure, const std::optional<PendingLoss>& loss);

} // namespace holdfast
