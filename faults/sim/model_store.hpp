#pragma once

#include "faults/sim/universe.hpp"
#include "protocol/record/record_store.hpp"

namespace holdfast::faults {

/// The state directory that the simulated hosts share.
class ModelDisk {
public:
  explicit ModelDisk(const Universe& universe) : universe_(universe) {}

  void fill_until(Duration time) { full_.cast(time); }
  void heal() { full_ = {}; }
  /// Takes each record back to how it was before its kernel's latest cell.
  void lose_recent_writes();
  /// A process that ends gives up its locks and its places in line.
  void release_all(HostLife host);

  [[nodiscard]] std::vector<std::string> leftovers() const;

private:
  friend class ModelStore;

  struct File {
    std::string text;
    /// The text when the lock was last taken.
    std::string earlier;
    HostLife holder;
    HostLife next_in_line;
  };

  const Universe& universe_;
  std::map<std::string, File, std::less<>> files_;
  Spell full_;
};

/// One host's view of it.
class ModelStore final : public RecordStore {
public:
  ModelStore(ModelDisk& disk, HostLife host) : disk_(disk), host_(host) {}

  /// The host has crashed, though its code may run on to the end of a handler.
  void cut_off() { cut_off_ = true; }

  bool try_lock(const std::string& key) override;
  void unlock(const std::string& key) noexcept override;
  std::string read(const std::string& key) override;
  void write(const std::string& key, std::string_view text) override;
  std::vector<std::string> keys(std::string_view prefix) override;
  [[nodiscard]] std::string location(const std::string& key) const override { return key; }

private:
  ModelDisk& disk_;
  HostLife host_;
  bool cut_off_ = false;
};

} // namespace holdfast::faults
