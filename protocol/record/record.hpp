#pragma once

#include "protocol/model/request.hpp"
#include "protocol/model/session_info.hpp"
#include "protocol/record/record_store.hpp"
#include "protocol/wire/documents.hpp"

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

struct LiveKernel {
  KernelHandle handle;
  std::optional<std::string> cwd;
  std::vector<std::string> pass_env;
  std::uint64_t pid = 0;
  std::string python_version;
  /// Cells known to have started in it.
  std::uint64_t executions = 0;
};

struct Loss {
  Cause cause = Cause::unknown;
  /// Cleaned, and ready for a result.
  std::string note;

  friend bool operator==(const Loss&, const Loss&) = default;
};

/// What has happened to the namespace that no result has told yet.
struct News {
  std::optional<Loss> loss;
  bool reset = false;
  /// A cell was sent to a throwaway process, and its variables went with that.
  bool throwaway = false;

  [[nodiscard]] bool empty() const { return !loss && !reset && !throwaway; }
  friend bool operator==(const News&, const News&) = default;
};

/// All that hosts know about one owner on one backend. It holds no code, output or secret.
struct Record {
  Target target;
  std::optional<LiveKernel> kernel;
  /// The highest number given to a cell, and that cell's id.
  CellNumber cells;
  std::string cell_id;
  /// A cell that may have been sent, and whose end no host has seen.
  std::optional<CellNumber> pending;
  /// The deadline of whoever holds the lock, or of the pending cell.
  WallTime busy_until;
  WallTime last_used;
  News news;
  /// Never to be used again, and not yet known to be cleared away.
  std::vector<KernelHandle> retired;
  /// The history has ended; the record stays only for `retired`.
  bool closed = false;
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

std::string record_key(const Target& target);
/// What the keys of `owner` begin with; without a child, those of the session's children too.
std::string record_key_prefix(const Owner& owner);

/// Every open history in `store`. Throws `StoreError`.
std::vector<SessionInfo> list_sessions(RecordStore& store, WallTime now);

} // namespace holdfast
