#pragma once

#include "protocol/schema/record_store.hpp"
#include "protocol/schema/request.hpp"
#include "protocol/schema/session_info.hpp"
#include "protocol/wire/documents.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace holdfast {

/// Enough to find a kernel again, or to kill it.
struct KernelHandle {
  KernelAddress address;
  std::string python;

  friend bool operator==(const KernelHandle&, const KernelHandle&) = default;
};

/// Empty means never.
using IdleLimit = std::optional<Duration>;

struct LiveKernel {
  KernelHandle handle;
  /// The one that it was started with.
  std::optional<std::string> cwd;
  std::vector<std::string> pass_env;
  std::uint64_t pid = 0;
  std::string python_version;
  /// Cells known to have started in it.
  std::uint64_t executions = 0;
  /// Those of its `hello`, and the packs that it has been sent since.
  std::vector<std::string> capabilities;
  /// Empty until a cell has set it.
  std::optional<IdleLimit> idle_limit;
  /// The working directory that it began in, if it said so.
  std::string start_directory;
  /// An operation may have set a variable in it, so it holds state even if it has run no cell.
  bool given_values = false;
  /// It was started for an operation and has been sent no cell, so it has no result for `wait`.
  bool awaits_first_cell = false;

  [[nodiscard]] bool can(std::string_view capability) const {
    return std::ranges::find(capabilities, capability) != capabilities.end();
  }
};

struct Loss {
  Cause cause = Cause::unknown;
  /// Cleaned, and ready for a result.
  std::string note;
  /// The owner has a checkpoint, so `note` does not yet say what became of the variables.
  bool restorable = false;

  friend bool operator==(const Loss&, const Loss&) = default;
};

/// How a new kernel's look for the owner's checkpoint ended. Its texts are cleaned.
struct RestoreReport {
  /// Empty if nothing came back.
  std::optional<Restored> restored;
  std::string note;

  friend bool operator==(const RestoreReport&, const RestoreReport&) = default;
};

/// An owner's checkpoint, which passes from kernel to kernel.
struct CheckpointEntry {
  CheckpointTerms terms;
  /// The kernel that last had the variables. Any other must restore them before it is used.
  KernelHandle holder;
  /// How many cells are known to have ended in it.
  std::uint64_t cells_ended = 0;
  /// The holder's own restore, if it died before a result had reported that.
  std::optional<Restored> unreported;
  /// How many `set` and `load` operations are known to have ended in it since it began to save.
  std::uint64_t values_set = 0;
};

/// What has happened to the namespace that no result has told yet.
struct UnreportedChanges {
  std::optional<Loss> loss;
  bool reset = false;
  /// A cell was sent to a throwaway process, and its variables went with that.
  bool throwaway = false;
  std::optional<RestoreReport> restore;

  [[nodiscard]] bool empty() const { return !loss && !reset && !throwaway && !restore; }
  /// The variables lack work that the caller believes to be there.
  [[nodiscard]] bool stale() const {
    return restore && restore->restored && restore->restored->stale();
  }
  friend bool operator==(const UnreportedChanges&, const UnreportedChanges&) = default;
};

/// All that hosts know about one owner on one backend. It holds no code, output or secret.
struct Record {
  Target target;
  /// What `Services::choose_engine` said when the history began, or else `machine_engine`. All its
  /// commands go there.
  std::string engine;
  /// A machine may have been made for the session, and no close of the session has removed it.
  bool has_machine = false;
  /// The incarnation of its first kernel. It tells a record that another host wrote again, after
  /// the directory was deleted, from one that it began afresh.
  std::string history;
  std::optional<LiveKernel> kernel;
  /// The highest number given to a cell, and that cell's id.
  CellNumber cells;
  std::string cell_id;
  /// A cell that may have been sent, and whose end no host has seen.
  std::optional<CellNumber> pending;
  /// The deadline of whoever holds the lock, or of the pending cell.
  WallTime busy_until;
  WallTime last_used;
  UnreportedChanges unreported;
  /// Never to be used again, and not yet known to be cleared away.
  std::vector<KernelHandle> retired;
  /// The history has ended; the record stays only for `retired` and `has_machine`.
  bool closed = false;
  std::optional<CheckpointEntry> checkpoint;

  [[nodiscard]] bool restore_is_due() const {
    return kernel && checkpoint && kernel->handle.address != checkpoint->holder.address;
  }
};

/// A stored text that can't be used. The message says why.
class RecordError : public std::runtime_error {
public:
  RecordError(const std::string& why, bool may_replace)
      : std::runtime_error(why), may_replace_(may_replace) {}

  /// False if the text means something to somebody else, such as a newer Holdfast.
  [[nodiscard]] bool may_replace() const { return may_replace_; }

private:
  bool may_replace_;
};

std::string record_text(const Record& record);
/// Throws `RecordError`.
Record parse_record(std::string_view text);

/// Sixteen hex digits that stand for `text`.
std::string key_digest(std::string_view text);
std::string record_key(const Target& target);
/// What the keys of `owner` begin with; without a child, those of the session's children too.
std::string record_key_prefix(const Owner& owner);

struct StoredTargets {
  std::vector<Target> targets;
  /// What became of records that could not be read.
  CloseOutcome outcome;
};

/// The stored histories that closing `owner` ends, less those with `known_keys`. Damaged records
/// among them are removed. Throws `StoreError`.
StoredTargets find_targets_to_close(RecordStore& store, const Owner& owner,
                                    const std::vector<std::string>& known_keys);

/// Every history in `store` that is open, or whose kernel may live on. Throws `StoreError`.
std::vector<SessionInfo> list_sessions(RecordStore& store, WallTime now);

} // namespace holdfast
