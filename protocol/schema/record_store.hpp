#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

/// The store can't be used. The message names the path and the cause.
class StoreError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Small texts by key, shared between hosts, each with a lock that dies with its holder. Keys hold
/// only hex digits and dashes. No method waits for a lock, but each may wait for the disk. Any
/// thread may call them, and all but `unlock` may throw `StoreError`.
class RecordStore {
public:
  virtual ~RecordStore() = default;

  /// False while another host holds the lock. The caller then stands next in line, so that a busy
  /// host can't starve it, until it gets the lock or calls `unlock`.
  virtual bool try_lock(const std::string& key) = 0;
  /// Gives up the lock, or the place in line. Harmless without either.
  virtual void unlock(const std::string& key) noexcept = 0;

  /// Empty if there is no record. Needs no lock. May have white space added at the end.
  virtual std::string read(const std::string& key) = 0;
  /// Needs the lock. A crash of the host leaves the old text or the new. Empty text removes it.
  virtual void write(const std::string& key, std::string_view text) = 0;
  /// Needs the lock. Makes what was written outlast a power cut.
  virtual void sync(const std::string& key) = 0;
  /// Changes when the directory is deleted or replaced. It means nothing to another host.
  virtual std::uint64_t generation() = 0;
  /// The same for all hosts that share the directory, and unlike that of any other directory.
  virtual std::string identity() = 0;

  /// Saves output that was cut from a result, and returns its path.
  virtual std::string save_spill(std::string_view cell_id, std::string_view text) = 0;

  /// The keys that begin with `prefix`, sorted.
  virtual std::vector<std::string> keys(std::string_view prefix) = 0;
  /// Where a person finds the record.
  [[nodiscard]] virtual std::string location(const std::string& key) const = 0;
};

} // namespace holdfast
