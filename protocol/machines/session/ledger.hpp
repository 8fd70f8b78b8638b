#pragma once

#include "protocol/model/services.hpp"
#include "protocol/record/record.hpp"

namespace holdfast {

/// One owner's record, and the lock through which hosts take turns with it.
class Ledger {
public:
  Ledger(Services& services, const Target& target);
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger() { unlock(); }

  /// Throws `StoreError`.
  bool try_lock();
  /// Also gives up a place in the line for the lock.
  void unlock();
  [[nodiscard]] bool locked() const { return locked_; }

  /// Tells other hosts, until `unlock`, that a close is killing the kernel. A second lock carries
  /// that, so it needs no room on the disk and can't outlive this host.
  void announce_close();
  [[nodiscard]] bool close_announced();

  /// Needs the lock. Returns whether somebody else has changed the record since this host last saw
  /// it. Throws `StoreError` and `RecordError`.
  bool load();
  /// What is stored now, without the lock; empty if there is nothing usable.
  [[nodiscard]] std::optional<Record> peek() const;
  /// Forgets a stored text that `load` could not use.
  void start_afresh();
  /// Whether the last `load` or `save` left a stored record.
  [[nodiscard]] bool stored() const { return !text_.empty(); }

  /// Needs the lock. Removes a record with nothing left to say. Throws `StoreError`.
  void save();
  /// For what has already happened: if it can't be written, warns and remembers it.
  void try_save();
  [[nodiscard]] bool has_unsaved_news() const { return unsaved_.has_value(); }

  /// Undoes the changes since the last `load`, `try_save`, or `save` that worked.
  void roll_back();

  /// Moves the kernel, if there is one, to the list of those to clear away.
  void retire_kernel();

  Record* operator->() { return &record_; }
  const Record* operator->() const { return &record_; }
  Record& operator*() { return record_; }

  [[nodiscard]] std::string location() const { return services_.records().location(key_); }

private:
  /// Takes it if it is free. Returns whether another host has it.
  bool contend_for_close_lock();

  Services& services_;
  Target target_;
  std::string key_;
  Record record_;
  /// As last read or written, so that an unchanged record is not parsed again.
  std::string text_;
  std::optional<Record> unsaved_;
  bool in_line_ = false;
  bool locked_ = false;
  bool announcing_ = false;
};

} // namespace holdfast
