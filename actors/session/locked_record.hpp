#pragma once

#include "actors/common/store_jobs.hpp"
#include "protocol/schema/record.hpp"

namespace holdfast {

/// One owner's record, and the lock through which hosts take turns with it. Whatever touches the
/// state directory is a job, which ends by `give_up` at the latest and then calls `then`.
class LockedRecord {
public:
  using Failure = StoreJobs::Failure;
  using Then = StoreJobs::Then;

  /// What an attempt at the lock found.
  struct Attempt {
    Failure failure;
    /// With the lock: why the stored text can't be used.
    std::optional<RecordError> damage;
    /// With the lock: somebody else has changed the record since this host last saw it.
    bool changed = false;
    /// With the lock: the draft is stored, and the caller must now make it the record.
    bool wrote_draft = false;
    /// Without the lock, if asked for: the holder's record, and whether the holder is closing it.
    std::optional<Record> theirs;
    bool closing = false;
  };

  LockedRecord(Services& services, StoreJobs& jobs, const Target& target);
  LockedRecord(const LockedRecord&) = delete;
  LockedRecord& operator=(const LockedRecord&) = delete;
  ~LockedRecord() { unlock(); }

  /// Takes the lock and loads the record, or takes a place in the line for the lock.
  void try_lock(bool ask_about_holder, Time give_up, std::function<void(const Attempt&)> then);
  /// The same, but leaves the lock alone if the stored record is no longer the one that this host
  /// knows. Otherwise a host that only looks could keep the one that took over from its own upkeep.
  void try_lock_if_unchanged(Time give_up, std::function<void(const Attempt&)> then);
  /// As `try_lock`, and the same job writes `draft` if the stored record is still the one that this
  /// host knows. Needs `is_settled`, and a draft with the same kernel, since it is not synced.
  void try_lock_and_write(const Record& draft, Time give_up,
                          std::function<void(const Attempt&)> then);
  /// Whether the record is stored and synced as far as this host knows, so that no write is owed.
  [[nodiscard]] bool is_settled() const;
  /// Releases the lock, or gives up a place in the line for it.
  void unlock();
  [[nodiscard]] bool locked() const { return locked_; }

  /// Tells other hosts, until `unlock`, that a close is killing the kernel. A second lock carries
  /// that, so it needs no room on the disk and can't outlive this host.
  void announce_close();
  void ask_if_closing(Time give_up, std::function<void(bool)> then);

  /// The record as it is stored now, without the lock; empty if there is nothing usable.
  void peek(Time give_up, std::function<void(const std::optional<Record>&)> then);
  /// Forgets a stored text that could not be used.
  void start_afresh();
  /// Whether this owner has a history that is stored, or that should be.
  [[nodiscard]] bool stored() const { return !text_.empty(); }

  /// Needs the lock. Removes a record with nothing left to say. `then` may run at once.
  void save(Time give_up, Then then);
  /// For what has already happened: if it can't be written, warns and remembers it.
  void try_save(Time give_up, std::function<void()> then = {});
  /// As `try_save`, and a write that works also releases the lock, which spares `unlock` a job.
  void try_save_last(Time give_up, std::function<void()> then);
  /// For a change that no kernel could tell of after a power cut.
  void sync_next_save() { doubted_ = true; }
  /// Whether the latest `try_save` failed, so that the stored record is out of date.
  [[nodiscard]] bool has_unsaved_changes() const { return unsaved_.has_value(); }

  /// Undoes the changes since the last load, `try_save`, or `save` that worked.
  void roll_back();

  /// Moves the kernel, if there is one, to the list of those to clear away.
  void retire_kernel();
  /// Has the checkpoint, if there is one, cleared away too. The record must have no kernel.
  void retire_checkpoint();
  void retire(KernelHandle kernel);
  [[nodiscard]] std::vector<KernelAddress> retired_addresses() const;

  Record* operator->() { return &record_; }
  const Record* operator->() const { return &record_; }
  Record& operator*() { return record_; }

  [[nodiscard]] std::string location() const { return services_.records().location(key_); }

private:
  struct Found;

  enum class Look { lock_only, ask_about_holder, stop_if_changed };
  enum class Afterwards { keep_lock, unlock };

  /// `draft` is empty if there is none.
  void attempt_lock(Look look, std::string draft, Time give_up,
                    std::function<void(const Attempt&)> then);
  Attempt conclude_attempt(Found& found, const Failure& failure);
  void write(Afterwards afterwards, Time give_up, Then then);
  /// Wraps `then` for a write whose failure is only warned of and remembered.
  Then tolerating_failure(std::function<void()> then);
  /// Returns whether somebody else has changed the record. Throws `RecordError`.
  bool load(Found& found);
  [[nodiscard]] std::optional<Record> parse_if_ours(const std::string& text) const;
  [[nodiscard]] std::optional<KernelAddress> kernel_address() const;

  Services& services_;
  StoreJobs& jobs_;
  Target target_;
  std::string key_;
  Record record_;
  /// The text as last read or written, so that an unchanged record is not parsed again.
  std::string text_;
  /// False after a write that failed, and while the directory lacks what this host remembers.
  bool text_is_stored_ = true;
  std::optional<Record> unsaved_;
  /// The state directory that `text_` belongs to.
  std::optional<std::uint64_t> generation_;
  /// The kernel that the record would name after a power cut.
  std::optional<KernelAddress> durable_kernel_;
  bool durable_throwaway_ = false;
  /// What the disk holds is not known, since a save was given up or the directory deleted.
  bool doubted_ = false;
  /// The store has this host down as the lock's holder, or as next in line for it.
  bool in_line_ = false;
  bool locked_ = false;
  bool announcing_ = false;
};

} // namespace holdfast
